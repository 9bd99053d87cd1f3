/* Runs the routed algorithm for a rank with device buffers. An algorithm that takes movers copies
 * chunk by chunk itself; any other works on a mirror. The peers cannot tell the difference. */
#include "algos/shm/shm.h"
#include "gpu/sliced.h"
#include "gpu/stage.h"
#include "gpu/team.h"

static enum pgs_step finish(struct pgs_gpu_team *gpu, enum pgs_step step)
{
    if (pgs_step_is_final(step)) {
        pgs_stage_close(gpu->stage);
        gpu->stage = NULL;
    }
    return step;
}

/* Keeps the wrapped task in step with the nested one. */
static enum pgs_step follow(struct pgs_gpu_team *gpu, enum pgs_step step)
{
    gpu->inner_running = !pgs_step_is_final(step);
    gpu->task->path = gpu->inner.path;
    gpu->task->detail = gpu->why_staged && gpu->context ? gpu->why_staged : gpu->inner.detail;
    if (step == PGS_STEP_FAILED)
        gpu->task->error = gpu->inner.error;
    return step;
}

static enum pgs_step step_inner(struct pgs_gpu_team *gpu)
{
    const struct pgs_algorithm *algorithm = gpu->inner.algorithm;
    return follow(gpu, (gpu->inner_running ? algorithm->step : algorithm->start)(&gpu->inner));
}

/* With a mirror. */

static enum pgs_step drain_mirror(struct pgs_gpu_team *gpu)
{
    return finish(gpu, pgs_stage_step(gpu->stage, &gpu->task->error));
}

static enum pgs_step run_on_mirror(struct pgs_gpu_team *gpu)
{
    enum pgs_step step = step_inner(gpu);
    if (step != PGS_STEP_DONE)
        return finish(gpu, step);
    pgs_stage_drain(gpu->stage, SIZE_MAX);
    return pgs_gpu_go_on(gpu, drain_mirror);
}

static enum pgs_step fill_mirror(struct pgs_gpu_team *gpu)
{
    enum pgs_step step = pgs_stage_step(gpu->stage, &gpu->task->error);
    if (step == PGS_STEP_FAILED)
        return finish(gpu, pgs_gpu_give_up(gpu->task));
    return step == PGS_STEP_DONE ? pgs_gpu_go_on(gpu, run_on_mirror) : step;
}

static enum pgs_step open_mirror(struct pgs_gpu_team *gpu)
{
    if (!pgs_stage_mirror(&gpu->stage, gpu->task->op, true, &gpu->task->error))
        return pgs_gpu_give_up(gpu->task);
    if (!gpu->stage)
        return pgs_gpu_go_on(gpu, step_inner);
    gpu->inner.op = pgs_stage_op(gpu->stage);
    return pgs_gpu_go_on(gpu, fill_mirror);
}

/* With a mover. */

static enum pgs_step settle_copies(struct pgs_gpu_team *gpu)
{
    return pgs_copier_settle(&gpu->copier, &gpu->task->error);
}

static enum pgs_step run_with_mover(struct pgs_gpu_team *gpu)
{
    enum pgs_step step = step_inner(gpu);
    if (step == PGS_STEP_DONE)
        return pgs_gpu_go_on(gpu, settle_copies);
    if (step == PGS_STEP_FAILED) {
        pgs_copier_wait(&gpu->copier);
        if (gpu->copier.mover.error.code)
            gpu->task->error = gpu->copier.mover.error;
    }
    return step;
}

/* The device then reads and writes the slots itself, and no CPU copies a chunk. A rank books its
 * share of them, since all ranks pin the same pages. */
static void pin_slots(struct pgs_gpu_team *gpu)
{
    const struct pgs_shared_range pool = pgs_shm_pool_slots(gpu->team->shm);
    const struct pgs_shared_range own = pgs_shm_team_slots(gpu->team->shm);
    if (own.bytes == 0)
        return;
    pgs_pool_pin_shared(pool.start, pool.bytes, pool.own_bytes, gpu->context);
    if (!gpu->segment.start) {
        if (!pgs_pool_reserve(own.own_bytes))
            return;
        gpu->segment = (struct pgs_pin){.start = own.start, .bytes = own.bytes};
        gpu->segment_share = own.own_bytes;
    }
    pgs_pin_hold(&gpu->segment, gpu->context);
}

static enum pgs_step attach_mover(struct pgs_gpu_team *gpu)
{
    if (gpu->inner.path == PGS_PATH_SHM && gpu->team->shm)
        pin_slots(gpu);
    pgs_copier_init(&gpu->copier, gpu->send_context, gpu->recv_context);
    gpu->moved_op = *gpu->task->op;
    gpu->moved_op.send.mover = gpu->send_context ? &gpu->copier.mover : NULL;
    gpu->moved_op.recv.mover = gpu->recv_context ? &gpu->copier.mover : NULL;
    gpu->inner.op = &gpu->moved_op;
    return pgs_gpu_go_on(gpu, run_with_mover);
}

enum pgs_step pgs_staged_path(struct pgs_gpu_team *gpu)
{
    struct pgs_task *inner = &gpu->inner;
    gpu->inner_running = false;
    if (gpu->steered)
        pgs_task_init(inner, gpu->team, inner->op, gpu->steered);
    bool host_takes_it = inner->path == PGS_PATH_HOST && gpu->context &&
                         !inner->algorithm->reads_buffers &&
                         pgs_host_takes_devices(pgs_coll_reduces(inner->op->coll));
    if (!gpu->context || host_takes_it)
        return pgs_gpu_go_on(gpu, step_inner);
    gpu->task->staged = true;
    /* The CPU reduces, so a reduction's input must be in host memory, whole or slice by slice. */
    bool pipelined = inner->algorithm == &pgs_algorithm_sliced ||
                     (inner->algorithm->takes_movers && !pgs_coll_reduces(inner->op->coll));
    return pipelined ? attach_mover(gpu) : open_mirror(gpu);
}

/* Cleans up after a nested task that will not be stepped again. */
static void let_go(struct pgs_gpu_team *gpu, bool released)
{
    gpu->inner_running = false;
    pgs_copier_wait(&gpu->copier);
    if (released)
        pgs_stage_close(gpu->stage); /* otherwise someone may yet write the mirror */
    gpu->stage = NULL;
}

bool pgs_staged_path_inspect(struct pgs_gpu_team *gpu, struct pgs_rank_list *missing)
{
    if (!gpu->inner_running || pgs_task_inspect(&gpu->inner, missing))
        return true;
    follow(gpu, PGS_STEP_FAILED);
    let_go(gpu, gpu->inner.path == PGS_PATH_SHM);
    return false;
}

bool pgs_staged_path_abandon(struct pgs_gpu_team *gpu)
{
    const struct pgs_algorithm *algorithm = gpu->inner.algorithm;
    bool released = !gpu->inner_running || (algorithm->abandon && algorithm->abandon(&gpu->inner));
    let_go(gpu, released);
    return released;
}
