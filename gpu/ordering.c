#include "gpu/ordering.h"

#include <stdlib.h>

#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "gpu/gpu.h"

/* A wrapper around the routed algorithm. Without a mirror it only waits for the stream, and then
 * hands the task over. */
struct PGS_MAY_ALIAS ordering {
    const struct pgs_algorithm *routed;
    enum pgs_staging staging;
    enum {
        UNOPENED,
        FILLING,
        RUNNING,
        RAN,
        DRAINING
    } phase;
    struct pgs_mark mark;
    struct pgs_stage *stage;
    struct pgs_task *inner; /* the routed algorithm's, on the mirror */
};

static void discard(struct pgs_task *task)
{
    struct ordering *ordering = PGS_STATE(task, struct ordering);
    pgs_mark_drop(&ordering->mark);
    pgs_stage_close(ordering->stage);
    free(ordering->inner);
}

static enum pgs_step unless_final(struct pgs_task *task, enum pgs_step step)
{
    if (pgs_step_is_final(step))
        discard(task);
    return step;
}

static bool open_mirror(struct pgs_task *task, struct ordering *ordering)
{
    ordering->phase = FILLING;
    if (ordering->staging != PGS_STAGE_WHEN_STARTED && pgs_gpu_possible() &&
        !(ordering->staging == PGS_STAGE_ALWAYS ? pgs_stage_mirror : pgs_stage_open)(
            &ordering->stage, task->op, &task->error))
        return false;
    if (!ordering->stage)
        return true;
    task->staged = true;
    if (!(ordering->inner = malloc(sizeof *ordering->inner)))
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for staging");
    pgs_task_init(ordering->inner, task->team, pgs_stage_op(ordering->stage), ordering->routed);
    ordering->inner->envelope = task->envelope;
    return true;
}

/* DONE once the routed algorithm may start. With no input, a mirror need not wait for the stream
 * until it is delivered. */
static enum pgs_step prepare(struct pgs_task *task, struct ordering *ordering)
{
    if (task->cancel)
        return pgs_task_cancelled(task);
    if (ordering->phase == UNOPENED && task->op->send.blocks == 0 && !open_mirror(task, ordering))
        return PGS_STEP_FAILED;
    if (!ordering->stage) {
        enum pgs_step step = pgs_mark_step(&ordering->mark, &task->error);
        if (step != PGS_STEP_DONE)
            return step;
    }
    if (ordering->phase == UNOPENED && !open_mirror(task, ordering))
        return PGS_STEP_FAILED;
    return ordering->stage ? pgs_stage_step(ordering->stage, &task->error) : PGS_STEP_DONE;
}

static enum pgs_step hand_over(struct pgs_task *task, const struct ordering *ordering)
{
    task->on_device = false;
    task->algorithm = ordering->routed;
    if (ordering->staging == PGS_STAGE_WHEN_STARTED)
        pgs_gpu_wrap(task);
    return task->algorithm->start(task);
}

static enum pgs_step run_inner(struct pgs_task *task, struct ordering *ordering)
{
    struct pgs_task *inner = ordering->inner;
    inner->cancel = task->cancel;
    enum pgs_step step =
        (ordering->phase == RUNNING ? inner->algorithm->step : inner->algorithm->start)(inner);
    ordering->phase = pgs_step_is_final(step) ? RAN : RUNNING;
    task->on_device = ordering->phase == RAN;
    task->posted = inner->posted;
    task->envelope = inner->envelope;
    if (step == PGS_STEP_FAILED)
        task->error = inner->error;
    return step;
}

static enum pgs_step deliver(struct pgs_task *task, struct ordering *ordering)
{
    if (ordering->phase == RAN) {
        enum pgs_step step = pgs_mark_step(&ordering->mark, &task->error);
        if (step != PGS_STEP_DONE)
            return step;
        pgs_stage_drain(ordering->stage, task->envelope.bytes);
        ordering->phase = DRAINING;
    }
    return pgs_stage_step(ordering->stage, &task->error);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct ordering *ordering = PGS_STATE(task, struct ordering);
    enum pgs_step step = ordering->phase < RUNNING ? prepare(task, ordering) : PGS_STEP_DONE;
    if (step == PGS_STEP_DONE && !ordering->stage)
        return hand_over(task, ordering);
    if (step == PGS_STEP_DONE && ordering->phase < RAN)
        step = run_inner(task, ordering);
    return unless_final(task, step == PGS_STEP_DONE ? deliver(task, ordering) : step);
}

static enum pgs_step start(struct pgs_task *task)
{
    task->on_device = true;
    return step(task);
}

/* Only the mirror was lent, so the program has its own buffers back. */
static bool abandon(struct pgs_task *task)
{
    struct ordering *ordering = PGS_STATE(task, struct ordering);
    if (ordering->phase == RUNNING && !pgs_task_abandon(ordering->inner))
        ordering->stage = NULL;
    discard(task);
    return true;
}

static const struct pgs_algorithm wrapper = {
    .name = "ordering", .start = start, .step = step, .abandon = abandon, .discard = discard};

bool pgs_gpu_order(struct pgs_task *task, void *const *stream, enum pgs_staging staging)
{
    struct ordering *ordering = PGS_STATE(task, struct ordering);
    *ordering = (struct ordering){.routed = task->algorithm, .staging = staging};
    task->algorithm = &wrapper;
    task->envelope.bytes = SIZE_MAX; /* until a receive has found less */
    return !stream || !pgs_gpu_possible() ||
           pgs_mark_set(&ordering->mark, *stream, task->op, &task->error);
}

/* Local work that opens a gate when another request has ended. */
struct PGS_MAY_ALIAS hold {
    struct pgs_request *awaited;
    struct pgs_gate gate;
};

static enum pgs_step open_when_ended(struct pgs_task *task)
{
    struct hold *hold = PGS_STATE(task, struct hold);
    if (!pgs_request_has_ended(hold->awaited))
        return PGS_STEP_IDLE;
    pgs_gate_open(&hold->gate);
    pgs_request_release(hold->awaited);
    return PGS_STEP_DONE;
}

bool pgs_gpu_hold_stream(struct pgs_request *request, void *stream)
{
    static const struct pgs_algorithm opener = {
        .name = "gate", .path = PGS_PATH_HOST, .start = open_when_ended, .step = open_when_ended};
    struct pgs_request *opening = pgs_gpu_possible() ? pgs_request_new_local(&opener) : NULL;
    if (!opening)
        return false;
    struct hold *hold = PGS_STATE(&opening->task, struct hold);
    *hold = (struct hold){.awaited = request};
    bool held = pgs_gate_hold(&hold->gate, stream);
    pgs_request_retain(request);
    if (pgs_request_submit(opening))
        pgs_progress_thread_notify(0);
    pgs_request_release(opening);
    return held;
}
