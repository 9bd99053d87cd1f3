/* gpu.h for a build without CUDA, where every buffer is host memory. */
#include "gpu/gpu.h"

void pgs_gpu_start(void)
{
}

void pgs_gpu_stop(void)
{
}

void pgs_gpu_team_destroy(struct pgs_team *team)
{
    (void)team;
}

bool pgs_stage_open(struct pgs_stage **stage, const struct pgs_op *op, struct pgs_error *error)
{
    (void)op, (void)error;
    *stage = NULL;
    return true;
}

bool pgs_stage_mirror(struct pgs_stage **stage, const struct pgs_op *op, struct pgs_error *error)
{
    return pgs_stage_open(stage, op, error);
}

const struct pgs_op *pgs_stage_op(const struct pgs_stage *stage)
{
    (void)stage;
    return NULL;
}

void pgs_stage_drain(struct pgs_stage *stage, size_t bytes)
{
    (void)stage, (void)bytes;
}

enum pgs_step pgs_stage_step(struct pgs_stage *stage, struct pgs_error *error)
{
    (void)stage, (void)error;
    return PGS_STEP_DONE;
}

void pgs_stage_close(struct pgs_stage *stage)
{
    (void)stage;
}

bool pgs_mark_set(struct pgs_mark *mark, void *stream, const struct pgs_op *op,
                  struct pgs_error *error)
{
    (void)stream, (void)op, (void)error;
    *mark = (struct pgs_mark){0};
    return true;
}

enum pgs_step pgs_mark_step(struct pgs_mark *mark, struct pgs_error *error)
{
    (void)mark, (void)error;
    return PGS_STEP_DONE;
}

void pgs_mark_drop(struct pgs_mark *mark)
{
    (void)mark;
}

bool pgs_gate_hold(struct pgs_gate *gate, void *stream)
{
    (void)gate, (void)stream;
    return false;
}

void pgs_gate_open(struct pgs_gate *gate)
{
    (void)gate;
}
