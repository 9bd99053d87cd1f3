/* Pending work. It sits in one list, and whichever thread claims it takes its next step: a caller
 * that waits or tests, any other wait of pgshim's, or the progress thread. */
#ifndef PGS_SHIM_PG_WORK_H
#define PGS_SHIM_PG_WORK_H

#include <pthread.h>

#include "core/engine/task.h"
#include "shim/pg/group.h"
#include "shim/pg/staging.h"

enum pgs_work_state {
    PGS_WORK_QUEUED,   /* behind earlier work of its queue */
    PGS_WORK_FREE,     /* to be claimed */
    PGS_WORK_CLAIMED,  /* one thread steps it; setting FREE releases its changes to the next */
    PGS_WORK_FINISHED, /* the results stand, and `finisher` is about to run the callback */
    PGS_WORK_DONE
};

struct pgs_work_kind {
    enum pgs_queue queue;
    /* Does a bounded amount, and clears `holds_queue` once later work of the queue may start. After
     * a final result it has let go of everything but the work's own memory. */
    enum pgs_step (*step)(pg_work *work);
    /* Says what pending work waits for, as in "rank 2". Unless `claimed`, it reads only what never
     * changes. */
    void (*describe_wait)(pg_work *work, bool claimed, char *text, size_t capacity);
    /* Receives only, and under the claim: asks the host to take the receive back. */
    void (*cancel)(pg_work *work);
};

/* The first member of each kind's own struct. */
struct pg_work {
    const struct pgs_work_kind *kind;
    const char *call;
    pg_group *group; /* not to be used once the work is done */
    size_t bytes;
    uint64_t collective; /* its number in the group; 0 for point-to-point */
    int64_t began;       /* only while reporting */
    struct pgs_staging staging;
    bool holds_queue;
    atomic_bool cancel;
    _Atomic enum pgs_work_state state;

    /* The results. */
    pg_status status;
    char *error;
    pg_envelope envelope;

    /* work.c's own, under its lock. */
    atomic_int references;
    bool listed; /* now or earlier; it then holds a reference to the group */
    bool in_queue;
    pg_work *previous, *next;
    pg_work *follower;
    pg_work_callback *callback;
    void *context;
    pthread_t finisher;
    struct pgs_gate gate;
    bool gate_in_use;
};

void pgs_work_init(pg_work *work, const struct pgs_work_kind *kind, const char *call,
                   pg_group *group, size_t bytes);

/* Takes the first step of work from malloc, or queues it. The caller keeps one reference. */
void pgs_work_submit(pg_work *work);
void pgs_work_release(pg_work *work);

/* For a step: records the failure and returns PGS_STEP_FAILED. */
PGS_COLD PGS_PRINTF(3, 4) enum pgs_step
    pgs_work_fail(pg_work *work, pg_status status, const char *format, ...);
PGS_COLD enum pgs_step pgs_work_pass_on(pg_work *work, const struct pgs_error *error);
PGS_COLD enum pgs_step pgs_work_fail_with_group(pg_work *work);

/* The status of work that has ended, with its text in pg_last_error(). */
pg_status pgs_work_outcome(const pg_work *work);
const char *pgs_work_error_text(const pg_work *work);

/* True for the finisher already during the callback, and for other threads after it. */
static inline bool pgs_work_is_done(const pg_work *work)
{
    enum pgs_work_state state = atomic_load_explicit(&work->state, memory_order_acquire);
    return state == PGS_WORK_DONE ||
           (state == PGS_WORK_FINISHED && pthread_equal(work->finisher, pthread_self()));
}

/* Step one work (or what it is queued behind), or all. Both return whether anything moved. */
bool pgs_work_advance(pg_work *work);
bool pgs_work_advance_all(void);

/* Waits, without advancing it, until no other thread steps the work; false if it is queued or has
 * ended. pgs_work_unclaim undoes a success. */
bool pgs_work_claim(pg_work *work);
void pgs_work_unclaim(pg_work *work);

/* Steps all pending work once, and answers other members; for pgs_wait_add_stepper. */
bool pgs_work_sweep(void);

bool pgs_work_any_pending(void);
bool pgs_work_in_callback(void);

/* Fails if the work has had a callback before. */
bool pgs_work_set_callback(pg_work *work, pg_work_callback *callback, void *context);

/* Holds the stream back until the work ends. False if it has ended, or if the driver cannot. */
bool pgs_work_hold_stream(pg_work *work, void *stream);

#endif
