/* What a program does with work handles. */
#include "core/engine/wait.h"
#include "shim/pg/collective.h"
#include "shim/pg/thread.h"
#include "shim/pg/types.h"
#include "shim/pg/work.h"

/* A program that only tests one work must advance the others too, but not at every test. */
#define TESTS_PER_SWEEP 16

static pg_status check_work(const char *call, const pg_work *work)
{
    return work ? PG_OK : PGS_PG_INVALID(((struct pgs_caller){call, NULL}), "`work` is NULL");
}

static PGS_COLD pg_status time_out(pg_work *work, double seconds)
{
    char awaited[PGS_ERROR_TEXT];
    bool claimed = pgs_work_claim(work);
    work->kind->describe_wait(work, claimed, awaited, sizeof awaited);
    if (claimed)
        pgs_work_unclaim(work);
    return PGS_PG_FAIL(PG_ERR_TIMEOUT, ((struct pgs_caller){work->call, work->group}),
                       "still waiting for %s after %g s", awaited, seconds);
}

/* One wait, which may be for several works in turn. */
struct vigil {
    struct pgs_waiter waiter;
    double seconds;
    int64_t began;
    bool asked;
};

static struct vigil begin_vigil(double seconds)
{
    pgs_thread_relieve();
    return (struct vigil){.seconds = seconds,
                          .began = isinf(seconds) && seconds > 0 ? 0 : pgs_now()};
}

/* Follows a round of steps, in which `pending` did not end. Returns false when the time is up. */
static bool keep_vigil(struct vigil *vigil, pg_work *pending, bool moved)
{
    if (vigil->seconds <= 0)
        return false;
    if (moved)
        vigil->waiter = (struct pgs_waiter){0};
    else if (pgs_wait(&vigil->waiter))
        pgs_work_sweep(); /* pgs_wait does not, when this is a callback inside its own sweep */
    else if (vigil->seconds >= 0.01)
        return true; /* only shorter limits cannot wait for the next tick */
    if (!vigil->began)
        return true;
    double waited = (double)(pgs_now() - vigil->began) * 1e-9;
    if (!vigil->asked && waited >= vigil->seconds / 2 && pending->collective) {
        vigil->asked = true;
        pgs_collective_prepare_timeout(pending->group, pending->collective, vigil->seconds);
    }
    return waited < vigil->seconds;
}

static bool await(pg_work *work, struct vigil *vigil)
{
    while (!pgs_work_is_done(work)) {
        bool moved = pgs_work_advance(work);
        if (!pgs_work_is_done(work) && !keep_vigil(vigil, work, moved))
            return pgs_work_is_done(work);
    }
    return true;
}

static pg_status wait_for(pg_work *work, double seconds)
{
    struct vigil vigil = begin_vigil(seconds);
    bool done = await(work, &vigil);
    pgs_thread_resume();
    return done ? pgs_work_outcome(work) : time_out(work, seconds);
}

pg_status pg_work_wait(pg_work *work)
{
    PGS_PG_TRY(check_work(__func__, work));
    if (pgs_work_is_done(work))
        return pgs_work_outcome(work);
    return wait_for(work, pgs_group_timeout(work->group));
}

pg_status pg_work_wait_for(pg_work *work, double seconds)
{
    PGS_PG_TRY(check_work(__func__, work));
    PGS_PG_TRY(pgs_check_seconds((struct pgs_caller){__func__, NULL}, seconds));
    return pgs_work_is_done(work) ? pgs_work_outcome(work) : wait_for(work, seconds);
}

static void note_poll(bool moved)
{
    if (moved)
        pgs_poll_hit();
    else
        pgs_poll_missed();
}

pg_status pg_work_test(pg_work *work, bool *done)
{
    static _Thread_local unsigned misses;
    if (!done)
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}), "`done` is NULL");
    *done = false;
    PGS_PG_TRY(check_work(__func__, work));
    if (!pgs_work_is_done(work)) {
        bool moved = pgs_work_advance(work);
        if (!moved && ++misses % TESTS_PER_SWEEP == 0) {
            pgs_host_progress();
            moved = pgs_work_sweep();
        }
        note_poll(moved);
    }
    *done = pgs_work_is_done(work);
    return *done ? pgs_work_outcome(work) : PG_OK;
}

pg_status pg_progress(void)
{
    PGS_PG_TRY(pgs_check_running(__func__));
    pgs_host_progress();
    note_poll(pgs_work_sweep());
    return PG_OK;
}

static pg_status check_list(struct pgs_caller caller, pg_work *const *works, size_t count,
                            double seconds)
{
    if (!works && count > 0)
        return PGS_PG_INVALID(caller, "`works` is NULL");
    return pgs_check_seconds(caller, seconds);
}

static size_t first_done(pg_work *const *works, size_t count)
{
    size_t index = 0;
    while (index < count && !(works[index] && pgs_work_is_done(works[index])))
        index++;
    return index;
}

pg_status pg_work_wait_any(pg_work *const *works, size_t count, double seconds, size_t *index)
{
    struct pgs_caller caller = {__func__, NULL};
    if (!index)
        return PGS_PG_INVALID(caller, "`index` is NULL");
    *index = count;
    PGS_PG_TRY(check_list(caller, works, count, seconds));
    pg_work *some = NULL;
    for (size_t i = 0; i < count && !some; i++)
        some = works[i];
    if (!some)
        return PG_OK;

    struct vigil vigil = begin_vigil(seconds);
    bool in_time = true;
    while ((*index = first_done(works, count)) == count && in_time) {
        bool moved = pgs_work_advance_all();
        in_time = keep_vigil(&vigil, some, moved);
    }
    pgs_thread_resume();
    return *index < count ? pgs_work_outcome(works[*index]) : time_out(some, seconds);
}

pg_status pg_work_wait_all(pg_work *const *works, size_t count, double seconds)
{
    PGS_PG_TRY(check_list((struct pgs_caller){__func__, NULL}, works, count, seconds));
    struct vigil vigil = begin_vigil(seconds);
    size_t done = 0;
    while (done < count && (!works[done] || await(works[done], &vigil)))
        done++;
    pgs_thread_resume();
    if (done < count)
        return time_out(works[done], seconds);
    for (size_t i = 0; i < count; i++)
        if (works[i])
            PGS_PG_TRY(pgs_work_outcome(works[i]));
    return PG_OK;
}

pg_status pg_work_wait_stream(pg_work *work, void *stream)
{
    PGS_PG_TRY(check_work(__func__, work));
    if (!pgs_work_is_done(work) && work->group->threaded && pgs_work_hold_stream(work, stream))
        return PG_OK;
    return pg_work_wait(work);
}

pg_status pg_work_set_callback(pg_work *work, pg_work_callback *callback, void *context)
{
    struct pgs_caller caller = {__func__, NULL};
    PGS_PG_TRY(check_work(__func__, work));
    if (!callback)
        return PGS_PG_INVALID(caller, "`callback` is NULL");
    if (!pgs_work_set_callback(work, callback, context))
        return PGS_PG_INVALID(caller, "the work has a callback already");
    return PG_OK;
}

pg_status pg_work_cancel(pg_work *work)
{
    PGS_PG_TRY(check_work(__func__, work));
    if (work->kind->queue != PGS_QUEUE_RECEIVES)
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}),
                              "only a receive can be cancelled, and this is a %s", work->call);
    work->cancel = true; /* enough for a receive that is still queued */
    if (pgs_work_claim(work)) {
        work->kind->cancel(work);
        pgs_work_unclaim(work);
        pgs_work_advance(work);
    }
    return PG_OK;
}

static const pg_envelope *envelope_of(const pg_work *work)
{
    static const pg_envelope none = {.source = PG_NO_RANK, .tag = -1};
    return work && pgs_work_is_done(work) ? &work->envelope : &none;
}

int pg_work_source_rank(const pg_work *work)
{
    return envelope_of(work)->source;
}

int pg_work_tag(const pg_work *work)
{
    return envelope_of(work)->tag;
}

size_t pg_work_received_count(const pg_work *work)
{
    return envelope_of(work)->count;
}

const char *pg_work_error(const pg_work *work)
{
    return work && pgs_work_is_done(work) ? pgs_work_error_text(work) : "";
}

void pg_work_free(pg_work *work)
{
    if (work)
        pgs_work_release(work);
}
