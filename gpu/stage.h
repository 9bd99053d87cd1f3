/* A stage stands host memory in for the device buffers of one call. By default that memory mirrors
 * the buffer's layout, so any host function can take it with nothing changed but the pointer. Only
 * the data moves: holes on the device are neither read nor written.
 *
 *     open, step until done, give the host pgs_stage_op(), drain, step until done, close.
 *
 * A call that has no descriptor begins with prepare and fill instead. Use a stage only where
 * pgs_gpu_possible(), and from one thread at a time. */
#ifndef PGS_GPU_STAGE_H
#define PGS_GPU_STAGE_H

#include "core/engine/task.h"
#include "core/host/neighbors.h"

struct pgs_stage;

enum pgs_side {
    PGS_SIDE_SEND,
    PGS_SIDE_RECV,
    PGS_SIDES
};

struct pgs_stage_plan {
    const struct pgs_buffer *buffers[PGS_SIDES]; /* may be NULL */
    bool shared;                                 /* the two sides lie in one buffer */
    bool keeps_recv;    /* the call may leave some of its output unwritten */
    bool packed;        /* the data of a derived type is staged without its holes */
    bool outlives_call; /* so the stage must copy the counts and displacements */
    bool ordered;       /* see pgs_residence_for_use */
    /* Or NULL. Nothing comes from a missing one, and its block may lie anywhere. */
    const struct pgs_neighbors *neighbors;
};

struct pgs_stage_plan pgs_stage_plan_of(const struct pgs_op *op);

/* Starts copying the input out. *stage is NULL if the host can take the buffers as they are. The
 * arrays of counts, displacements and types must outlive the stage. */
bool pgs_stage_open(struct pgs_stage **stage, const struct pgs_op *op, bool ordered,
                    struct pgs_error *error);

/* pgs_stage_open, even if the host takes device buffers. */
bool pgs_stage_mirror(struct pgs_stage **stage, const struct pgs_op *op, bool ordered,
                      struct pgs_error *error);

/* The same operation on host memory: only the two bases differ. */
const struct pgs_op *pgs_stage_op(const struct pgs_stage *stage);

/* Starts copying the output in, at most `bytes` of each block: SIZE_MAX, or what a receive got. */
void pgs_stage_drain(struct pgs_stage *stage, size_t bytes);

/* Advances the copies, and tells whether they have finished. Never blocks. */
enum pgs_step pgs_stage_step(struct pgs_stage *stage, struct pgs_error *error);

/* Waits for copies that are under way. Takes NULL too. */
void pgs_stage_close(struct pgs_stage *stage);

/* Takes the host memory, but copies nothing yet. *stage is NULL if no buffer is on a device. */
bool pgs_stage_prepare(struct pgs_stage **stage, const struct pgs_stage_plan *plan,
                       struct pgs_error *error);

/* Whether a side is staged, and what stands in for its base: the base itself if it is not. */
bool pgs_stage_holds(const struct pgs_stage *stage, enum pgs_side side);
char *pgs_stage_base(const struct pgs_stage *stage, enum pgs_side side, const void *base);

/* Replaces both bases in that way, and the type of a side that is packed. */
void pgs_stage_redirect(const struct pgs_stage *stage, struct pgs_op *op);

/* Starts copying the input out. A persistent request does so, and drains, many times. */
void pgs_stage_fill(struct pgs_stage *stage);

/* Steps until the copies have finished. */
bool pgs_stage_wait(struct pgs_stage *stage, struct pgs_error *error);

/* Whether the host takes device buffers itself: in general, and in a nonblocking reduction. */
bool pgs_host_takes_devices(bool nonblocking_reduction);

void pgs_stages_release(void);

#endif
