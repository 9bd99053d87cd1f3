/* Several of a team's collectives are under way at once, and any thread may step each, so they use
 * the clique under the team's lock. With no votes, a rank learns of a peer's failure from the
 * group's control channel, or by its deadline. */
#include "gpu/streamed.h"

#include "core/engine/control.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "gpu/context.h"
#include "gpu/gpu.h"
#include "gpu/model.h"
#include "gpu/residence.h"
#include "gpu/team.h"

/* ---- The choice ---- */

static bool suits_nccl(const struct pgs_op *op, const struct pgs_team *team)
{
    return (PGS_COLL_BIT(op->coll) & PGS_NCCL_COLLS) &&
           (op->bytes > 0 || op->coll == PGS_ALLTOALLV) && team->state == PGS_TEAM_READY &&
           team->facts.size > 1 && pgs_gpu_in_job && pgs_settings.nccl != PGS_SWITCH_OFF &&
           pgs_nccl_has(op);
}

static bool is_off(const struct pgs_team *team)
{
    const struct pgs_gpu_team *gpu = team->gpu;
    return gpu && gpu->nccl_is_off;
}

/* What NCCL has proved is equal on all ranks once the earlier calls have passed their turn on. */
static enum pgs_step poll_settled(void *context)
{
    const struct pgs_team *team = context;
    const struct pgs_queue *queue = &team->queues[PGS_COLLECTIVE];
    return queue->served == queue->issued || is_off(team) || pgs_team_condition(team)
               ? PGS_STEP_DONE
               : PGS_STEP_IDLE;
}

static bool check_buffer(const struct pgs_buffer *buffer, const struct pgs_gpu_team *gpu,
                         struct pgs_error *error)
{
    struct pgs_residence residence = {0};
    if (pgs_buffer_bytes(buffer) == 0)
        return true;
    if (pgs_gpu_possible() && !pgs_residence_of(buffer, &residence, error))
        return false;
    if (!residence.context)
        return pgs_fail(error, PGS_ERR_INVALID,
                        "the group is in stream order, which takes device memory only");
    if (gpu && gpu->surveyed && residence.context != gpu->surveyed_context)
        return pgs_fail(error, PGS_ERR_INVALID,
                        "the group is in stream order, which takes memory only of the GPU and "
                        "context that its first call used");
    return true;
}

static bool check_promise(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    if (!pgs_nccl_takes_overlap(op))
        return pgs_fail(&task->error, PGS_ERR_INVALID,
                        "the group is in stream order, where NCCL cannot run this call in place");
    return check_buffer(&op->send, task->team->gpu, &task->error) &&
           check_buffer(&op->recv, task->team->gpu, &task->error);
}

enum pgs_streaming pgs_streamed_admit(struct pgs_request *request, int64_t limit)
{
    struct pgs_task *task = &request->task;
    struct pgs_team *team = task->team;
    if (!suits_nccl(task->op, team))
        return PGS_STREAMING_NEVER;
    if (!pgs_wait(poll_settled, team, limit)) {
        pgs_fail(&task->error, PGS_ERR_TIMEOUT, "timed out after %g s behind an earlier collective",
                 (double)limit / 1e9);
        return PGS_STREAMING_REFUSED;
    }
    if (is_off(team) || pgs_team_condition(team))
        return PGS_STREAMING_NEVER;
    if (!check_promise(task))
        return PGS_STREAMING_REFUSED;
    return team->gpu && pgs_nccl_has_proved(team->gpu, task->op) ? PGS_STREAMING_READY
                                                                 : PGS_STREAMING_UNPROVEN;
}

/* ---- The algorithm ---- */

struct PGS_MAY_ALIAS streamed {
    enum {
        UNLAUNCHED,
        LAUNCHING,
        ON_STREAM
    } phase;
    bool captured;
    bool shares_turn;
    bool followed; /* one of the program's streams waits for `end` */
    struct pgs_context *context;
    void *stream; /* the program's */
    struct pgs_mark start;
    void *end;
    int64_t began, limit;
};

static void release(struct pgs_task *task)
{
    struct streamed *streamed = PGS_STATE(task, struct streamed);
    pgs_mark_drop(&streamed->start);
    if (streamed->end)
        pgs_event_recycle(streamed->context, streamed->end);
    if (streamed->shares_turn)
        pgs_turn_unshare();
    if (streamed->followed) {
        task->team->gpu->followed--;
        pgs_followed_collectives--;
    }
}

static bool is_finished(const struct streamed *streamed, struct pgs_gpu_team *gpu,
                        struct pgs_error *error)
{
    /* The event comes first, because a kernel that fails also ends. */
    bool reached = false;
    return pgs_event_poll(streamed->context, streamed->end, &reached, error) &&
           pgs_clique_poll(&gpu->clique, error) != PGS_STEP_FAILED && reached;
}

/* Ending NCCL lets the streams that wait for it run on, with rubbish for results. */
static void warn_of_followers(const struct pgs_task *task)
{
    const struct pgs_control *control = task->team->control;
    char text[PGS_ERROR_TEXT];
    bool failed_before = pgs_team_condition(task->team) & PGS_TEAM_FAILED;
    pgs_name_the_caller(text, "a CUDA stream waits for a collective that cannot finish", task->team,
                        failed_before ? control->failure : task->error.text);
    if (pgs_settings.on_timeout == PGS_ON_TIMEOUT_ABORT)
        pgs_job_abort("%s; PGSHIM_ON_TIMEOUT=warn would let it go on with wrong data", text);
    pgs_say("%s; it goes on with wrong data", text);
}

/* With the lock. Returns whether NCCL has let go of the buffers. */
static bool give_up(struct pgs_task *task)
{
    struct streamed *streamed = PGS_STATE(task, struct streamed);
    struct pgs_gpu_team *gpu = task->team->gpu;
    struct pgs_error ignored;
    bool released = true;
    if (gpu->clique.comm && !(streamed->end && is_finished(streamed, gpu, &ignored))) {
        if (gpu->followed > 0 && !task->team->control->aborted)
            warn_of_followers(task);
        gpu->clique.launching = true; /* this or another may be on the stream */
        released = pgs_nccl_path_abandon(gpu);
    }
    release(task);
    return released;
}

static enum pgs_step launch(struct pgs_task *task, struct streamed *streamed,
                            struct pgs_clique *clique)
{
    streamed->shares_turn = !streamed->captured && pgs_turn_share();
    if (!streamed->shares_turn && !streamed->captured)
        return PGS_STEP_IDLE;
    if (streamed->start.event &&
        !pgs_stream_wait(clique->stream, clique->context, streamed->start.event, &task->error))
        return PGS_STEP_FAILED;
    streamed->phase = LAUNCHING;
    return pgs_clique_launch(clique, task->op, task->team->rank, task->team->facts.size,
                             &task->error)
               ? PGS_STEP_MOVED
               : PGS_STEP_FAILED;
}

static enum pgs_step see_launched(struct pgs_task *task, struct streamed *streamed,
                                  struct pgs_clique *clique)
{
    enum pgs_step step = pgs_clique_poll(clique, &task->error);
    if (step != PGS_STEP_DONE)
        return step;
    streamed->end = pgs_clique_mark_launch(clique, &task->error);
    if (!streamed->end)
        return PGS_STEP_FAILED;
    streamed->phase = ON_STREAM;
    task->posted = true;
    return streamed->captured ? PGS_STEP_DONE : PGS_STEP_MOVED;
}

static enum pgs_step advance(struct pgs_task *task, struct streamed *streamed,
                             struct pgs_gpu_team *gpu)
{
    if (!gpu->clique.comm) {
        pgs_fail(&task->error, PGS_ERR_DEVICE, "NCCL has failed in another call");
        return PGS_STEP_FAILED;
    }
    if (streamed->phase == UNLAUNCHED)
        return launch(task, streamed, &gpu->clique);
    if (streamed->phase == LAUNCHING)
        return see_launched(task, streamed, &gpu->clique);
    if (is_finished(streamed, gpu, &task->error))
        return PGS_STEP_DONE;
    return task->error.code ? PGS_STEP_FAILED : PGS_STEP_IDLE;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct streamed *streamed = PGS_STATE(task, struct streamed);
    struct pgs_gpu_team *gpu = task->team->gpu;
    pthread_mutex_lock(&gpu->lock);
    enum pgs_step step = advance(task, streamed, gpu);
    if (step == PGS_STEP_IDLE && pgs_now() - streamed->began > streamed->limit) {
        pgs_fail(&task->error, PGS_ERR_TIMEOUT,
                 "timed out after %g s in NCCL: a rank has not made the same call, or a stream "
                 "stands still",
                 (double)streamed->limit / 1e9);
        step = PGS_STEP_FAILED;
    }
    if (step == PGS_STEP_DONE)
        release(task);
    else if (step == PGS_STEP_FAILED && !give_up(task))
        atomic_fetch_or(&task->team->condition, PGS_TEAM_LENT);
    pthread_mutex_unlock(&gpu->lock);
    return step;
}

static bool abandon(struct pgs_task *task)
{
    pthread_mutex_lock(&task->team->gpu->lock);
    bool released = give_up(task);
    pthread_mutex_unlock(&task->team->gpu->lock);
    return released;
}

static const struct pgs_algorithm algorithm = {.name = "stream order",
                                               .path = PGS_PATH_NCCL,
                                               .start = step,
                                               .step = step,
                                               .abandon = abandon,
                                               .discard = release};

void pgs_streamed_assign(struct pgs_request *request, void *stream, struct pgs_mark mark,
                         int64_t limit)
{
    struct pgs_task *task = &request->task;
    pgs_task_assign(task, &algorithm);
    request->overlaps = request->streamed = task->on_device = true;
    *PGS_STATE(task, struct streamed) =
        (struct streamed){.captured = mark.captured,
                          .context = task->team->gpu->surveyed_context,
                          .stream = stream,
                          .start = mark,
                          .began = pgs_now(),
                          .limit = limit};
}

/* ---- The program's streams ---- */

void pgs_streamed_rejoin(struct pgs_request *request)
{
    struct pgs_task *task = &request->task;
    const struct streamed *streamed = PGS_STATE(task, struct streamed);
    struct pgs_gpu_team *gpu = task->team->gpu;
    /* Another thread may have taken its last step, and not yet have marked it as ended. */
    if (!streamed->captured || pgs_requests_wait_all(&request, 1, PGS_FOREVER) != 1 ||
        task->error.code)
        return;
    pthread_mutex_lock(&gpu->lock);
    gpu->captured = true;
    if (gpu->clique.comm)
        pgs_stream_follow(streamed->stream, streamed->context, gpu->clique.stream, &task->error);
    pthread_mutex_unlock(&gpu->lock);
}

bool pgs_streamed_in_capture(struct pgs_team *team)
{
    struct pgs_gpu_team *gpu = team->gpu;
    if (!gpu || !gpu->captured || gpu->nccl_is_off)
        return false;
    pthread_mutex_lock(&gpu->lock);
    gpu->captured =
        gpu->clique.comm && pgs_stream_is_captured(gpu->clique.stream, gpu->clique.context);
    pthread_mutex_unlock(&gpu->lock);
    return gpu->captured;
}

/* Without the progress thread, nobody would notice a failure while the program waits for the GPU.
 */
bool pgs_streamed_is_pending(const struct pgs_request *request)
{
    return request->streamed && !pgs_request_has_ended(request) &&
           pgs_progress_thread_has(PGS_DUTY_REQUESTS);
}

static bool follow_end(struct pgs_task *task, struct streamed *streamed, void *stream)
{
    struct pgs_gpu_team *gpu = task->team->gpu;
    pthread_mutex_lock(&gpu->lock);
    /* A graph cannot wait for what is outside it. */
    bool follows = streamed->phase == ON_STREAM && gpu->clique.comm &&
                   !pgs_stream_is_captured(stream, streamed->context) &&
                   pgs_stream_wait(stream, streamed->context, streamed->end, NULL);
    if (follows && !streamed->followed) {
        streamed->followed = true;
        gpu->followed++;
        pgs_followed_collectives++;
    }
    pthread_mutex_unlock(&gpu->lock);
    return follows;
}

bool pgs_streamed_follow(struct pgs_request *request, void *stream)
{
    struct pgs_task *task = &request->task;
    struct streamed *streamed = PGS_STATE(task, struct streamed);
    if (pgs_streamed_is_pending(request) && pgs_request_claim(request)) {
        bool follows = !request->doomed && !pgs_team_condition(task->team) &&
                       follow_end(task, streamed, stream);
        pgs_request_unclaim(request);
        return follows;
    }
    /* Its own stream has been led back already. */
    if (request->streamed && streamed->captured && !task->error.code &&
        stream != streamed->stream && pgs_gpu_in_job &&
        pgs_stream_is_captured(stream, streamed->context))
        pgs_stream_follow(stream, streamed->context, streamed->stream, &task->error);
    return false;
}
