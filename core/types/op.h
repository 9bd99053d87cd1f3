/* The operation descriptor: one collective call, as a door hands it to the router. */
#ifndef PGS_CORE_TYPES_OP_H
#define PGS_CORE_TYPES_OP_H

#include "core/types/buffer.h"
#include "core/types/reduction.h"

/* With the blocks of `send` and `recv` on n ranks; * means at the root only. */
enum pgs_coll {
    PGS_BARRIER,              /* 0   0 */
    PGS_BCAST,                /* 1*  1, but 0 at the root */
    PGS_REDUCE,               /* 1   1* */
    PGS_ALLREDUCE,            /* 1   1 */
    PGS_GATHER,               /* 1   n* */
    PGS_SCATTER,              /* n*  1 */
    PGS_ALLGATHER,            /* 1   n */
    PGS_ALLTOALL,             /* n   n */
    PGS_REDUCE_SCATTER_BLOCK, /* n   1 */
    PGS_REDUCE_SCATTER,       /* n   1, with counts that all ranks know and no displacements */
    PGS_GATHERV,
    PGS_SCATTERV,
    PGS_ALLGATHERV,
    PGS_ALLTOALLV,
    PGS_ALLTOALLW, /* an alltoallv whose buffers have a type for each block */
    PGS_SCAN,      /* 1   1 */
    PGS_EXSCAN,    /* 1   1, but 0 on the first rank, which counts as the root below */
    PGS_COLLS
};

#define PGS_NO_ROOT (-1)

/* Sets inout[i] = in[i] op inout[i] for `count` operands, which lie as in the program's buffers. */
struct pgs_user_op {
    void (*function)(const void *in, void *inout, size_t count, void *context);
    void *context;
    size_t width; /* elements in an operand */
    /* Without a function, the host applies this op. */
    MPI_Op op;
    MPI_Datatype datatype;
};

struct pgs_op {
    /* Equal on all ranks: a path is chosen from these alone. */
    enum pgs_coll coll;
    int root;                       /* PGS_NO_ROOT when the collective has none */
    struct pgs_reduction reduction; /* zero unless the collective reduces */
    size_t bytes;                   /* of one block; see below */

    /* This rank's own. */
    bool in_place;
    struct pgs_buffer send, recv;
    struct pgs_user_op user; /* unset unless the operator is PGS_USER */
};

/* `bytes` is the largest block in a reduce_scatter or allgatherv, and 0 in the other `v` forms.
 *
 * In place, `send` still describes the input and `recv` the output, but they share memory: a
 * gather's `send` is this rank's block of `recv`, a scatter's `recv` is the root's block of `send`,
 * and in the other collectives both have one base. The buffers of a reduction have one type, which
 * has no layout if the reduction is regular. A buffer with no blocks has no other valid member. */

/* "allreduce", and "Allreduce" as MPI spells it. */
const char *pgs_coll_name(enum pgs_coll coll);
const char *pgs_coll_title(enum pgs_coll coll);

#define PGS_COLL_BIT(coll) (1u << (coll))
#define PGS_ALL_COLLS (PGS_COLL_BIT(PGS_COLLS) - 1)
#define PGS_SCANS (PGS_COLL_BIT(PGS_SCAN) | PGS_COLL_BIT(PGS_EXSCAN))
#define PGS_REDUCTIONS                                        \
    (PGS_COLL_BIT(PGS_REDUCE) | PGS_COLL_BIT(PGS_ALLREDUCE) | \
     PGS_COLL_BIT(PGS_REDUCE_SCATTER_BLOCK) | PGS_COLL_BIT(PGS_REDUCE_SCATTER) | PGS_SCANS)

static inline bool pgs_coll_reduces(enum pgs_coll coll)
{
    return coll < PGS_COLLS && PGS_COLL_BIT(coll) & PGS_REDUCTIONS;
}

static inline bool pgs_coll_scans(enum pgs_coll coll)
{
    return coll == PGS_SCAN || coll == PGS_EXSCAN;
}

/* A rank's result of a reduction comes from so many ranks, from the first on. */
static inline int pgs_coll_inputs(enum pgs_coll coll, int rank, int size)
{
    return pgs_coll_scans(coll) ? rank + (coll == PGS_SCAN) : size;
}

/* Whether the blocks may differ in size. */
static inline bool pgs_coll_is_ragged(enum pgs_coll coll)
{
    return coll >= PGS_REDUCE_SCATTER && coll < PGS_SCAN;
}

static inline bool pgs_coll_is_ragged_alltoall(enum pgs_coll coll)
{
    return coll == PGS_ALLTOALLV || coll == PGS_ALLTOALLW;
}

/* Whether a sender has a separate block for each rank. */
static inline bool pgs_coll_is_personalized(enum pgs_coll coll)
{
    return coll == PGS_SCATTER || coll == PGS_SCATTERV || coll == PGS_ALLTOALL ||
           pgs_coll_is_ragged_alltoall(coll) || coll == PGS_REDUCE_SCATTER_BLOCK ||
           coll == PGS_REDUCE_SCATTER;
}

/* Whether a receiver keeps a separate block from each rank. */
static inline bool pgs_coll_collects(enum pgs_coll coll)
{
    return coll >= PGS_GATHER && !pgs_coll_reduces(coll) && coll != PGS_SCATTER &&
           coll != PGS_SCATTERV;
}

/* Whether the root is the only sender, or the only receiver. */
static inline bool pgs_coll_fans_out(enum pgs_coll coll)
{
    return coll == PGS_BCAST || coll == PGS_SCATTER || coll == PGS_SCATTERV;
}

static inline bool pgs_coll_fans_in(enum pgs_coll coll)
{
    return coll == PGS_REDUCE || coll == PGS_GATHER || coll == PGS_GATHERV;
}

static inline bool pgs_coll_is_rooted(enum pgs_coll coll)
{
    return pgs_coll_fans_out(coll) || pgs_coll_fans_in(coll);
}

/* Whether a rank can name a size that no other argument of its own bears out. Hosts let a receiver
 * name more than is sent, so here even a program that runs may disagree on `bytes`. */
static inline bool pgs_coll_has_one_sided_size(enum pgs_coll coll)
{
    return coll == PGS_BCAST || coll == PGS_GATHER || coll == PGS_SCATTER;
}

/* The blocks of `send` and of `recv`, by the table above, on one of `size` ranks. */
static inline int pgs_send_blocks(enum pgs_coll coll, bool is_root, int size)
{
    if (coll == PGS_BARRIER || (pgs_coll_fans_out(coll) && !is_root))
        return 0;
    return pgs_coll_is_personalized(coll) ? size : 1;
}

static inline int pgs_recv_blocks(enum pgs_coll coll, bool is_root, int size)
{
    if (coll == PGS_BARRIER ||
        (is_root ? coll == PGS_BCAST || coll == PGS_EXSCAN : pgs_coll_fans_in(coll)))
        return 0;
    return pgs_coll_collects(coll) ? size : 1;
}

/* The largest block that this rank sends or receives, which is what the report counts. */
size_t pgs_op_largest_block(const struct pgs_op *op);

/* The room that a copy of the counts and displacements needs, and their move there. */
static inline size_t pgs_op_array_bytes(const struct pgs_op *op)
{
    const size_t blocks = (size_t)op->send.blocks + (size_t)op->recv.blocks;
    return pgs_coll_is_ragged(op->coll) ? 2 * blocks * sizeof(int64_t) : 0;
}

void pgs_op_keep_arrays(struct pgs_op *op, int64_t *room);

/* For plain buffers that reach into each other: makes the descriptor an in-place one, or finds that
 * the blocks miss each other. False if neither is so. */
bool pgs_op_resolve_overlap(struct pgs_op *op, int rank, int size);

/* What `bytes` must be, given the buffers. */
static inline size_t pgs_op_agreed_bytes(const struct pgs_op *op, enum pgs_coll coll)
{
    if (coll == PGS_BARRIER)
        return 0;
    if (!pgs_coll_is_ragged(coll))
        return op->send.blocks > 0 ? op->send.count * op->send.type.size
                                   : op->recv.count * op->recv.type.size;
    return coll == PGS_REDUCE_SCATTER || coll == PGS_ALLGATHERV ? pgs_op_largest_block(op) : 0;
}

#endif
