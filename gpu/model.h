/* NCCL or staging? Pure functions of what all ranks agree on; they need neither CUDA nor MPI. */
#ifndef PGS_GPU_MODEL_H
#define PGS_GPU_MODEL_H

#include "core/settings/settings.h"
#include "core/types/op.h"
#include "gpu/links.h"

#define PGS_NCCL_COLLS                                                                    \
    (PGS_COLL_BIT(PGS_BCAST) | PGS_COLL_BIT(PGS_REDUCE) | PGS_COLL_BIT(PGS_ALLREDUCE) |   \
     PGS_COLL_BIT(PGS_GATHER) | PGS_COLL_BIT(PGS_SCATTER) | PGS_COLL_BIT(PGS_ALLGATHER) | \
     PGS_COLL_BIT(PGS_ALLTOALL) | PGS_COLL_BIT(PGS_REDUCE_SCATTER_BLOCK) |                \
     PGS_COLL_BIT(PGS_REDUCE_SCATTER) | PGS_COLL_BIT(PGS_ALLTOALLV))

/* Below this, asking the other ranks where their buffers are costs more than it can gain. */
#define PGS_VOTE_FROM (32 * PGS_KIB)

/* A staged collective that is larger overlaps its copies with its exchange: see sliced.c. */
#define PGS_SLICE PGS_MIB

/* The larger of a rank's two buffers, for blocks of `bytes`. */
static inline size_t pgs_model_volume(enum pgs_coll coll, size_t bytes, int ranks)
{
    bool one_block = coll == PGS_BCAST || coll == PGS_REDUCE || coll == PGS_ALLREDUCE;
    return one_block ? bytes : bytes * (size_t)ranks;
}

struct pgs_verdict {
    bool nccl;
    const char *reason;
    double nccl_us, staged_us; /* the estimates; 0 where they played no part */
    int64_t gain_us;           /* their difference */
};

/* For `ranks` >= 2 with device buffers, whose worst link is `link`. */
struct pgs_verdict pgs_model_choose(enum pgs_coll coll, size_t bytes, int ranks, enum pgs_link link,
                                    enum pgs_switch setting);

/* The link that limits a team with both: a shared GPU rules NCCL out, else the farther one. */
enum pgs_link pgs_link_worse(enum pgs_link a, enum pgs_link b);

#endif
