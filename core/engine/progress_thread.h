/* The progress thread, which advances requests while no caller does, and messages when a peer asks.
 */
#ifndef PGS_CORE_ENGINE_PROGRESS_THREAD_H
#define PGS_CORE_ENGINE_PROGRESS_THREAD_H

#include <stdatomic.h>

#include "core/error.h"

/* The thread runs while it has a duty. Only the first takes it into the host. */
enum pgs_duty {
    PGS_DUTY_REQUESTS = 1,
    PGS_DUTY_TRANSPORT = 2
};

/* Once a duty has been dropped, the thread no longer does it. Dropping is harmless to repeat. */
bool pgs_progress_thread_add(enum pgs_duty duty, struct pgs_error *error);
void pgs_progress_thread_drop(enum pgs_duty duty);
bool pgs_progress_thread_has(enum pgs_duty duty);

/* While there is no thread: sets the word that it sleeps on, in shared memory, or NULL for its own.
 * With the second a peer wakes it. */
void pgs_progress_thread_sleep_on(atomic_int *word);
void pgs_progress_thread_wake(atomic_int *word);

/* Tells that a request of this size is pending. Costs a system call only if the thread is parked
 * or the request is large. */
void pgs_progress_thread_notify(size_t bytes);

#endif
