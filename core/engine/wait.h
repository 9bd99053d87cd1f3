/* The one waiting routine. Every loop that waits for another rank looks like this:
 *
 *     struct pgs_waiter waiter = {0};
 *     while (!ready())
 *         if (pgs_wait(&waiter))
 *             check_deadline(pgs_waited(&waiter));
 */
#ifndef PGS_CORE_ENGINE_WAIT_H
#define PGS_CORE_ENGINE_WAIT_H

#include "core/base.h"

/* Zero it at the start of a wait, and again whenever the awaited thing advances. */
struct pgs_waiter {
    unsigned polls;
    bool gave_way;
    int64_t began, busy_at, checked_at, rested_at; /* by pgs_now() */
};

/* Lets a moment pass: spins at first, then steps pending work, turns the host's progress engine,
 * yields and in the end sleeps. Returns true about once a millisecond, when the caller should look
 * at its deadline. Never call it with a lock held that pending work needs. */
bool pgs_wait(struct pgs_waiter *waiter);

/* Seconds since the waiter was zeroed. */
double pgs_waited(const struct pgs_waiter *waiter);

/* Tells that a call which must not block (a test, a probe) found nothing, or found something. When
 * CPUs are short and this thread does nothing but ask, a miss gives up the core. */
void pgs_poll_missed(void);
void pgs_poll_hit(void);

/* For the hook in the host's loop: like pgs_wait, but it calls neither the host nor pending work.
 */
bool pgs_rest(struct pgs_waiter *waiter, bool may_sleep);

/* Tells that the host has just done something on this thread, which puts sleep off. */
void pgs_host_was_busy(void);

/* Tells that peers may now reach this rank's memory through the host, at any time and with no sign
 * to pgshim, so that a long sleep would stall them. */
void pgs_wait_serve_windows(void);

/* Turns the host's progress engine once. */
void pgs_host_progress(void);

/* Turns it until it has likely taken in the messages that have arrived. */
void pgs_host_catch_up(void);

/* Adds a function, for the rest of the process, that every wait calls to advance work in the
 * background. It must be thread-safe, never block, and return whether anything moved. */
void pgs_wait_add_stepper(bool (*step)(void));

#endif
