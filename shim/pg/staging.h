/* The steps that device buffers and streams put around an operation: wait for the group's stream,
 * copy the input out, and later copy the output in. Host programs skip them all. */
#ifndef PGS_SHIM_PG_STAGING_H
#define PGS_SHIM_PG_STAGING_H

#include "gpu/gpu.h"
#include "shim/pg/group.h"

enum pgs_staging_way {
    PGS_STAGE_LATER,     /* pgs_gpu_wrap will; only the stream is waited for */
    PGS_STAGE_IF_NEEDED, /* unless the host takes device buffers */
    PGS_STAGE_ALWAYS
};

/* Zeroed, it has nothing to do. */
struct pgs_staging {
    bool active;
    enum pgs_staging_way way;
    bool opened, draining;
    struct pgs_mark mark;
    struct pgs_stage *stage;
};

/* On the caller's thread, where pgs_gpu_possible(): notes the place in the group's stream. */
bool pgs_staging_begin(struct pgs_staging *staging, const pg_group *group, const struct pgs_op *op,
                       enum pgs_staging_way way, struct pgs_error *error);

/* DONE once the operation may start, on the buffers of pgs_staging_op. The first never blocks. */
enum pgs_step pgs_staging_prepare(struct pgs_staging *staging, const struct pgs_op *op,
                                  struct pgs_error *error);
bool pgs_staging_prepare_now(struct pgs_staging *staging, const struct pgs_op *op,
                             struct pgs_error *error);

static inline const struct pgs_op *pgs_staging_op(const struct pgs_staging *staging,
                                                  const struct pgs_op *op)
{
    return staging->stage ? pgs_stage_op(staging->stage) : op;
}

/* DONE once at most `bytes` of each output block are in the program's buffer. Never blocks. */
enum pgs_step pgs_staging_deliver(struct pgs_staging *staging, size_t bytes,
                                  struct pgs_error *error);

/* Lets go of everything, but leaves the host memory alone if the host may still use it. */
void pgs_staging_end(struct pgs_staging *staging, bool host_let_go);

#endif
