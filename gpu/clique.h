/* One NCCL communicator. Nothing here waits for another rank. */
#ifndef PGS_GPU_CLIQUE_H
#define PGS_GPU_CLIQUE_H

#include "core/engine/task.h"

#define PGS_CLIQUE_ID_BYTES 128

/* Zeroed, there is none. */
struct pgs_clique {
    struct pgs_context *context;
    void *comm, *stream;
    void *event;    /* follows the running collective */
    bool launching; /* NCCL has the collective, but may not have queued it on the stream yet */
};

/* Opens the library, or finds the one that the program loaded. Fails in a build without NCCL. */
bool pgs_clique_load(struct pgs_error *error);

/* One rank makes the id, and all join with it. Step until DONE after joining and launching. */
bool pgs_clique_make_id(struct pgs_context *context, void *id, struct pgs_error *error);
bool pgs_clique_join(struct pgs_clique *clique, struct pgs_context *context, const void *id,
                     int rank, int size, struct pgs_error *error);

/* Whether NCCL has this reduction. */
bool pgs_clique_reduces(struct pgs_reduction reduction);

/* Takes the collectives in PGS_NCCL_COLLS, on device buffers without a layout; alltoall and
 * reduce_scatter not in place. */
bool pgs_clique_launch(struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                       struct pgs_error *error);

/* DONE, IDLE or FAILED. */
enum pgs_step pgs_clique_step(struct pgs_clique *clique, struct pgs_error *error);

/* Local, in any state. Afterwards NCCL touches no buffer. */
void pgs_clique_leave(struct pgs_clique *clique);

#endif
