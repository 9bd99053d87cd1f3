/* The progress thread, which advances requests while no caller does. */
#ifndef PGS_CORE_ENGINE_PROGRESS_THREAD_H
#define PGS_CORE_ENGINE_PROGRESS_THREAD_H

#include "core/error.h"

bool pgs_progress_thread_start(struct pgs_error *error);
void pgs_progress_thread_stop(void); /* harmless if there is none */
bool pgs_progress_thread_runs(void);

/* Tells that a request of this size is pending. Costs a system call only if the thread is parked
 * or the request is large. */
void pgs_progress_thread_notify(size_t bytes);

#endif
