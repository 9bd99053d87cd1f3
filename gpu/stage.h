/* A stage stands host memory in for the device buffers of one call. By default that memory mirrors
 * the buffer's layout, so any host function can take it with nothing changed but the pointer. Only
 * the data moves: holes on the device are neither read nor written.
 *
 * gpu.h has the form for a descriptor; this one describes any call. */
#ifndef PGS_GPU_STAGE_H
#define PGS_GPU_STAGE_H

#include "gpu/gpu.h"

enum pgs_side {
    PGS_SIDE_SEND,
    PGS_SIDE_RECV,
    PGS_SIDES
};

struct pgs_stage_plan {
    /* A side has several parts only where each block has its own datatype, and they must then
     * outlive the stage. */
    const struct pgs_buffer *parts[PGS_SIDES];
    int part_count[PGS_SIDES];
    bool shared;     /* the two sides lie in one buffer */
    bool keeps_recv; /* the call may leave some of its output unwritten */
    bool packed;     /* each side is one block, whose data is staged without its holes */
};

struct pgs_stage_plan pgs_stage_plan_of(const struct pgs_op *op);

/* Takes the host memory, but copies nothing yet. *stage is NULL if no buffer is on a device. */
bool pgs_stage_prepare(struct pgs_stage **stage, const struct pgs_stage_plan *plan,
                       struct pgs_error *error);

/* Whether a side is staged, and what stands in for its base: the base itself if it is not. */
bool pgs_stage_holds(const struct pgs_stage *stage, enum pgs_side side);
char *pgs_stage_base(const struct pgs_stage *stage, enum pgs_side side, const void *base);

/* Starts copying the input out. A persistent request does so, and drains, many times. */
void pgs_stage_fill(struct pgs_stage *stage);

/* Steps until the copies have finished. */
bool pgs_stage_wait(struct pgs_stage *stage, struct pgs_error *error);

/* Whether the host takes device buffers itself: in general, and in a nonblocking reduction. */
bool pgs_host_takes_devices(bool nonblocking_reduction);

void pgs_stages_release(void);

#endif
