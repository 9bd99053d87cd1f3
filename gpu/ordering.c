#include "gpu/ordering.h"

#include <stdlib.h>

#include "core/engine/queue.h"
#include "core/engine/wait.h"
#include "gpu/gpu.h"
#include "gpu/pipe.h"
#include "gpu/stage.h"
#include "gpu/streamed.h"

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
    if ((ordering->staging == PGS_STAGE_IF_NEEDED || ordering->staging == PGS_STAGE_ALWAYS) &&
        pgs_gpu_possible() &&
        !(ordering->staging == PGS_STAGE_ALWAYS ? pgs_stage_mirror : pgs_stage_open)(
            &ordering->stage, task->op, task->team->control != NULL, &task->error))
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
 * until it is delivered, so a receive whose stream is busy takes one in place of a pipe. */
static enum pgs_step prepare(struct pgs_task *task, struct ordering *ordering)
{
    if (task->cancel)
        return pgs_task_cancelled(task);
    if (ordering->phase == UNOPENED && task->op->send.blocks == 0 &&
        ordering->staging == PGS_STAGE_BY_PIPE) {
        enum pgs_step step = pgs_mark_step(&ordering->mark, &task->error);
        if (step != PGS_STEP_IDLE)
            return step;
        ordering->staging = PGS_STAGE_ALWAYS;
    }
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
    else if (ordering->staging == PGS_STAGE_BY_PIPE && pgs_gpu_possible())
        pgs_gpu_open_pipe(task);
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

/* A graph can hold NCCL's kernels, but nothing that the CPU does. */
static bool check_capture(struct pgs_request *request, const struct pgs_order *order,
                          const struct pgs_mark *mark, enum pgs_streaming streaming)
{
    const char *cause = NULL;
    if (!mark->captured) {
        if (mark->context && request->kind == PGS_COLLECTIVE &&
            pgs_streamed_in_capture(request->task.team))
            cause = "it holds one of the group's collectives, so make this call on its stream too";
    } else if (!mark->event) {
        cause = "the default stream would wait for it, so set the group's stream";
    } else if (!order->asynchronous) {
        cause = "a blocking call cannot be part of it";
    } else if (streaming == PGS_STREAMING_NEVER) {
        cause = "it can hold only collectives that NCCL runs for a group in stream order";
    } else if (streaming == PGS_STREAMING_UNPROVEN) {
        cause = "a call of this kind and size must first be made once outside it";
    }
    return !cause || pgs_fail(&request->task.error, PGS_ERR_INVALID,
                              "a CUDA graph is being captured, and %s", cause);
}

bool pgs_gpu_order(struct pgs_request *request, struct pgs_order *order, enum pgs_staging staging)
{
    struct pgs_task *task = &request->task;
    struct pgs_mark mark = {0};
    enum pgs_streaming streaming = PGS_STREAMING_NEVER;
    if (order) {
        task->in_stream_order = order->promised && request->kind == PGS_COLLECTIVE;
        if (task->in_stream_order)
            streaming = pgs_streamed_admit(request, order->limit);
        if (streaming == PGS_STREAMING_REFUSED)
            return false;
        request->doomed =
            pgs_gpu_possible() && !pgs_mark_set(&mark, order->stream, task->op, &task->error);
        if (!check_capture(request, order, &mark, streaming)) {
            pgs_mark_drop(&mark);
            return false;
        }
        if (streaming == PGS_STREAMING_READY) {
            pgs_streamed_assign(request, order->stream, mark, order->limit);
            return true;
        }
        order->awaits_proof = streaming == PGS_STREAMING_UNPROVEN;
    }
    if (streaming == PGS_STREAMING_UNPROVEN) { /* its caller steps it, thread or no thread */
        request->overlaps = false;
        staging = PGS_STAGE_WHEN_STARTED;
    }
    *PGS_STATE(task, struct ordering) =
        (struct ordering){.routed = task->algorithm, .staging = staging, .mark = mark};
    task->algorithm = &wrapper;
    task->envelope.bytes = SIZE_MAX; /* until a receive has found less */
    return true;
}

void pgs_gpu_keep_order(struct pgs_request *request, const struct pgs_order *order)
{
    if (order->awaits_proof)
        pgs_requests_wait_all(&request, 1, order->limit);
    if (!request->streamed)
        return;
    pgs_request_wait_posted(request);
    pgs_streamed_rejoin(request);
}
