#include "shim/pg/collective.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/wait.h"
#include "shim/pg/host_call.h"
#include "shim/pg/roll.h"
#include "shim/pg/thread.h"
#include "shim/pg/work.h"
#include "shim/route/router.h"

#define ASKING_SECONDS 0.02
#define HOPEFUL_POLLS 64
#define INSPECT_EVERY_NS 2000000
#define IDLE_STEPS_PER_CLOCK 16

/* Only the group's one calling thread writes the count, so it needs no atomic addition. */
static inline uint64_t take_number(pg_group *group)
{
    uint64_t number = atomic_load_explicit(&group->collectives, memory_order_relaxed) + 1;
    atomic_store_explicit(&group->collectives, number, memory_order_relaxed);
    return number;
}

static size_t moved_bytes(const struct pgs_op *op)
{
    return pgs_max(pgs_buffer_bytes(&op->send), pgs_buffer_bytes(&op->recv));
}

static void report(const char *call, const struct pgs_task *task, int64_t began)
{
    pgs_report_event(&(struct pgs_event){.call = call,
                                         .path = task->path,
                                         .detail = task->detail,
                                         .staged = task->staged,
                                         .bytes = moved_bytes(task->op),
                                         .began = began,
                                         .comm = task->team->comm});
}

/* Returns whether the buffers are the program's again. */
static bool abandon(pg_group *group, struct pgs_task *task)
{
    bool let_go = task->algorithm->abandon && task->algorithm->abandon(task);
    if (!let_go)
        atomic_fetch_or(&group->condition, PGS_GROUP_LENT);
    return let_go;
}

/* Fails the task if another member has given the collective up. */
static bool is_doomed(pg_group *group, struct pgs_task *task, uint64_t number)
{
    if (number < group->doomed)
        return false;
    struct pgs_rank_list lost = {0};
    pgs_roll_list_lost(group, number, &lost);
    pgs_fail(&task->error, PGS_ERR_PEER, "%s gave up or destroyed the group before this call",
             pgs_rank_list_text(&lost));
    return true;
}

/* Shared memory shows who is missing, and has put them in `absent`. On the other paths the members
 * must have been asked. */
static const char *name_the_absent(pg_group *group, uint64_t number, bool over_shared_memory,
                                   struct pgs_rank_list *absent)
{
    if (!over_shared_memory || absent->count == 0) {
        *absent = (struct pgs_rank_list){0};
        pgs_roll_list_absent(group, number, absent);
    }
    return pgs_rank_list_text(absent);
}

void pgs_collective_prepare_timeout(pg_group *group, uint64_t collective, double seconds)
{
    /* A short wait is often one of many, and in a large group every question costs. */
    if (seconds >= (group->team.facts.size <= PGS_ROLL_SMALL ? 0.01 : 1.0))
        pgs_roll_ask(group, collective);
}

/* ---- Blocking ---- */

static pg_status fail_group(pg_group *group, uint64_t number, pg_status status)
{
    pgs_group_fail(group, number, pg_last_error());
    return status;
}

/* Minds the clock of a blocking call that waits for the collective of this number. */
static pg_status check_time(struct pgs_caller caller, pg_group *group, uint64_t number,
                            double waited, bool over_shared_memory, struct pgs_rank_list *absent)
{
    double limit = pgs_group_timeout(group);
    if (waited >= limit)
        return PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "timed out after %g s waiting for %s", limit,
                           name_the_absent(group, number, over_shared_memory, absent));
    /* Each answer permits a new question, so asking stops soon after half-time. */
    if (waited >= limit / 2 && waited < limit / 2 + ASKING_SECONDS && !over_shared_memory)
        pgs_collective_prepare_timeout(group, number, limit);
    return PG_OK;
}

static PGS_COLD pg_status review(struct pgs_caller caller, pg_group *group, struct pgs_task *task,
                                 double waited, double *noted)
{
    struct pgs_rank_list missing = {0};
    uint64_t number = group->collectives;
    PGS_PG_TRY(pgs_check_usable(caller));
    if (!pgs_task_review(task, waited, noted, &missing) || is_doomed(group, task, number))
        return pgs_pg_pass_on(caller, &task->error);
    return check_time(caller, group, number, waited, task->path == PGS_PATH_SHM, &missing);
}

/* pgs_task_finish, but with an eye on the group. */
PGS_INLINE pg_status finish(struct pgs_caller caller, pg_group *group, struct pgs_task *task,
                            enum pgs_step step)
{
    while (!pgs_step_is_final(step)) {
        struct pgs_waiter waiter = {0};
        double noted = 0;
        while ((step = task->algorithm->step(task)) == PGS_STEP_IDLE) {
            if (!pgs_wait(&waiter))
                continue;
            pg_status status = review(caller, group, task, pgs_waited(&waiter), &noted);
            if (status != PG_OK) {
                abandon(group, task);
                return fail_group(group, group->collectives, status);
            }
        }
    }
    if (PGS_LIKELY(step == PGS_STEP_DONE))
        return PG_OK;
    return fail_group(group, group->collectives, pgs_pg_pass_on(caller, &task->error));
}

/* Waits for the group's pending collectives and for its stream. */
static __attribute__((noinline)) pg_status await_turn(struct pgs_caller caller, pg_group *group,
                                                      const struct pgs_op *op)
{
    pg_status status = PG_OK;
    struct pgs_waiter waiter = {0};
    pgs_thread_relieve();
    while (group->pending[PGS_QUEUE_COLLECTIVES] && status == PG_OK) {
        if (pgs_work_advance_all()) {
            waiter = (struct pgs_waiter){0};
        } else if (pgs_wait(&waiter)) {
            struct pgs_rank_list absent = {0};
            uint64_t oldest = pgs_group_unfinished(group);
            status = check_time(caller, group, oldest, pgs_waited(&waiter), false, &absent);
            if (status != PG_OK)
                fail_group(group, oldest, status);
        }
    }
    pgs_thread_resume();
    PGS_PG_TRY(status);
    PGS_PG_TRY(pgs_check_usable(caller));
    if (!pgs_gpu_possible())
        return PG_OK;

    struct pgs_staging staging;
    struct pgs_error error;
    bool ready = pgs_staging_begin(&staging, group, op, PGS_STAGE_LATER, &error) &&
                 pgs_staging_prepare_now(&staging, op, &error);
    pgs_staging_end(&staging, true);
    return ready ? PG_OK
                 : fail_group(group, group->collectives + 1, pgs_pg_pass_on(caller, &error));
}

pg_status pgs_collective_block(const char *call, pg_group *group, const struct pgs_op *op)
{
    struct pgs_caller caller = {call, group};
    int64_t began = PGS_UNLIKELY(pgs_reporting) ? pgs_now() : 0;
    if (PGS_UNLIKELY(
            atomic_load_explicit(&group->pending[PGS_QUEUE_COLLECTIVES], memory_order_acquire) ||
            pgs_gpu_possible()))
        PGS_PG_TRY(await_turn(caller, group, op));

    /* A call that may time out must not leave its buffers with the host. */
    bool may_time_out = !isinf(pgs_group_timeout(group));
    struct pgs_task task;
    take_number(group);
    pgs_route(&task, &group->team, op, may_time_out ? &pgs_host_call_on_copies : &pgs_host_call);
    pgs_gpu_wrap(&task);
    enum pgs_step step = task.algorithm->start(&task);
    if (step != PGS_STEP_DONE)
        PGS_PG_TRY(finish(caller, group, &task, step));
    if (PGS_UNLIKELY(pgs_reporting))
        report(call, &task, began);
    return PG_OK;
}

/* ---- Asynchronous ---- */

enum phase {
    PREPARING,
    RUNNING,
    HOPELESS, /* an inspection has failed the task, which is yet to be abandoned */
    DELIVERING
};

struct collective {
    pg_work work;
    enum phase phase;
    unsigned idle_steps;
    int64_t inspect_at;
    struct pgs_op op;
    struct pgs_task task;
    size_t arrays[]; /* the counts and offsets of `op` */
};

static enum pgs_step start(struct collective *self)
{
    pg_group *group = self->work.group;
    struct pgs_task *task = &self->task;
    self->phase = RUNNING;
    if (group->threaded) {
        pgs_route(task, &group->team, &self->op, &pgs_host_call);
        pgs_gpu_wrap(task);
    } else {
        /* Only the host's own call advances while the program sits in plain MPI; and for the same
         * reason the next one cannot wait for this one to end. */
        pgs_task_init(task, &group->team, pgs_staging_op(&self->work.staging, &self->op),
                      &pgs_host_call);
        task->detail = "no progress thread";
        task->staged = self->work.staging.stage;
        self->work.holds_queue = false;
    }
    enum pgs_step step = task->algorithm->start(task);
    /* Ranks in step finish a small call in less time than it takes to list it as pending. */
    if (task->path == PGS_PATH_SHM && !group->team.facts.crowded)
        for (int polls = 0; step == PGS_STEP_IDLE && polls < HOPEFUL_POLLS; polls++)
            step = task->algorithm->step(task);
    return step;
}

static bool is_time_to_inspect(struct collective *self)
{
    if (++self->idle_steps % IDLE_STEPS_PER_CLOCK)
        return false;
    int64_t now = pgs_now();
    if (now < self->inspect_at)
        return false;
    bool first = !self->inspect_at;
    self->inspect_at = now + INSPECT_EVERY_NS;
    return !first;
}

static void inspect(struct collective *self, struct pgs_rank_list *missing)
{
    if (!pgs_task_inspect(&self->task, missing) ||
        is_doomed(self->work.group, &self->task, self->work.collective))
        self->phase = HOPELESS;
}

/* Failures are left in the task. */
static enum pgs_step advance(struct collective *self, bool *let_go)
{
    struct pgs_staging *staging = &self->work.staging;
    struct pgs_task *task = &self->task;
    enum pgs_step step = PGS_STEP_DONE;
    if (self->phase == PREPARING) {
        if (staging->active)
            step = pgs_staging_prepare(staging, &self->op, &task->error);
        if (step != PGS_STEP_DONE)
            return step;
        step = start(self);
    } else if (self->phase == RUNNING) {
        step = task->algorithm->step(task);
    }

    if (step == PGS_STEP_IDLE && is_time_to_inspect(self))
        inspect(self, &(struct pgs_rank_list){0});
    if (self->phase == HOPELESS) {
        *let_go = abandon(self->work.group, task);
        return PGS_STEP_FAILED;
    }
    if (step != PGS_STEP_DONE || !staging->stage)
        return step;
    self->phase = DELIVERING;
    return pgs_staging_deliver(staging, SIZE_MAX, &task->error);
}

static enum pgs_step step_collective(pg_work *work)
{
    struct collective *self = (struct collective *)work;
    bool let_go = true;
    enum pgs_step step;
    if (PGS_UNLIKELY(pgs_group_condition(work->group) & PGS_GROUP_FAILED)) {
        if (self->phase == RUNNING || self->phase == HOPELESS)
            let_go = abandon(work->group, &self->task);
        step = pgs_work_fail_with_group(work);
    } else if ((step = advance(self, &let_go)) == PGS_STEP_FAILED) {
        pgs_work_pass_on(work, &self->task.error);
        pgs_group_fail(work->group, work->collective, pgs_work_error_text(work));
    } else if (step == PGS_STEP_DONE && pgs_reporting) {
        report(work->call, &self->task, work->began);
    }
    if (work->staging.active && pgs_step_is_final(step))
        pgs_staging_end(&work->staging, let_go);
    return step;
}

static void describe_wait(pg_work *work, bool claimed, char *text, size_t capacity)
{
    struct collective *self = (struct collective *)work;
    struct pgs_rank_list absent = {0};
    bool running = claimed && self->phase == RUNNING;
    if (running)
        inspect(self, &absent);
    if (claimed && !running && work->staging.active)
        snprintf(text, capacity, "the device");
    else
        snprintf(text, capacity, "%s",
                 name_the_absent(work->group, work->collective,
                                 running && self->task.path == PGS_PATH_SHM, &absent));
}

static const struct pgs_work_kind collective_kind = {
    .queue = PGS_QUEUE_COLLECTIVES,
    .step = step_collective,
    .describe_wait = describe_wait,
};

static void keep_arrays(struct collective *self, size_t ranks)
{
    struct pgs_ints *all[] = {&self->op.send.counts, &self->op.send.displs, &self->op.recv.counts,
                              &self->op.recv.displs};
    for (size_t i = 0; i < PGS_COUNT_OF(all); i++)
        if (all[i]->values)
            all[i]->values =
                memcpy(self->arrays + i * ranks, all[i]->values, ranks * sizeof(size_t));
}

/* Without a thread nothing would hand the host its call later, so the device is waited for now. */
static bool begin_staging(struct collective *self)
{
    struct pgs_staging *staging = &self->work.staging;
    const pg_group *group = self->work.group;
    enum pgs_staging_way way = group->threaded ? PGS_STAGE_LATER : PGS_STAGE_ALWAYS;
    return pgs_staging_begin(staging, group, &self->op, way, &self->task.error) &&
           (group->threaded || pgs_staging_prepare_now(staging, &self->op, &self->task.error));
}

pg_status pgs_collective_submit(const char *call, pg_group *group, const struct pgs_op *op,
                                pg_work **work)
{
    struct pgs_caller caller = {call, group};
    size_t ranks = pgs_coll_is_ragged(op->coll) ? (size_t)group->team.facts.size : 0;
    struct collective *self = malloc(sizeof *self + 4 * ranks * sizeof(size_t));
    if (!self)
        return PGS_PG_NO_MEMORY(caller);
    pgs_work_init(&self->work, &collective_kind, call, group, ranks ? moved_bytes(op) : op->bytes);
    self->phase = PREPARING;
    self->idle_steps = 0;
    self->inspect_at = 0;
    self->op = *op;
    if (ranks)
        keep_arrays(self, ranks);
    if (pgs_gpu_possible() && !begin_staging(self)) {
        pg_status status = pgs_pg_pass_on(caller, &self->task.error);
        pgs_staging_end(&self->work.staging, true);
        free(self);
        return fail_group(group, group->collectives + 1, status);
    }
    self->work.collective = take_number(group);
    pgs_work_submit(&self->work);
    *work = &self->work;
    return PG_OK;
}
