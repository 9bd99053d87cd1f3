/* The mover of core/types/buffer.h for CUDA: a lane is a stream and a fence is an event. */
#ifndef PGS_GPU_COPIER_H
#define PGS_GPU_COPIER_H

#include "core/engine/task.h"

struct pgs_copier_lane {
    struct pgs_context *context;
    void *events[PGS_MOVER_DEPTH]; /* by fence number; NULL where no copy preceded the fence */
    size_t fenced, passed;
    bool copied; /* since the last fence */
};

struct pgs_copier {
    struct pgs_mover mover;
    struct pgs_copier_lane lanes[PGS_LANES];
};

/* The contexts of the two buffers, of which one may be NULL. */
void pgs_copier_init(struct pgs_copier *copier, struct pgs_context *send, struct pgs_context *recv);

/* Whether all copies started so far have finished: DONE, IDLE or FAILED. Blocks only after a
 * failure. */
enum pgs_step pgs_copier_settle(struct pgs_copier *copier, struct pgs_error *error);

/* Waits for unfinished copies, even after a failure, so that their memory may be reused. */
void pgs_copier_wait(struct pgs_copier *copier);

#endif
