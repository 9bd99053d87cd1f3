/* The progress thread, which steps pending work while no caller does. */
#ifndef PGS_SHIM_PG_THREAD_H
#define PGS_SHIM_PG_THREAD_H

#include "core/error.h"

bool pgs_thread_start(struct pgs_error *error);
void pgs_thread_stop(void); /* harmless if there is none */

bool pgs_thread_runs(void);
bool pgs_thread_is_stepping(void);

/* Tells that work of this size has been listed. Costs a system call only if the thread is parked
 * or the work is large. */
void pgs_thread_notify(size_t bytes);

/* Bracket a loop that steps pending work itself; the thread keeps off the CPU meanwhile. */
void pgs_thread_relieve(void);
void pgs_thread_resume(void);

#endif
