/* A collective call whose result each rank can work out by itself. */
#ifndef PGS_TESTS_CORE_SHM_PLAN_H
#define PGS_TESTS_CORE_SHM_PLAN_H

#include "core/types/op.h"

/* Alike on all ranks. A block has `count` 32-bit numbers; ragged ones have up to so many. */
struct plan {
    enum pgs_coll coll;
    int root, count, size;
    uint32_t salt;
    bool in_place;
};

/* One rank's. The counts have room for a number for each rank. */
struct plan_buffers {
    uint32_t *send, *recv;
    int *send_counts, *recv_counts;
};

struct pgs_op plan_op(const struct plan *plan, int rank, const struct plan_buffers *me);
void plan_fill(const struct plan *plan, const struct pgs_buffer *send, int rank);
void plan_verify(const struct plan *plan, const struct pgs_buffer *recv, int rank);

#endif
