/* A thread that makes calls for others, so that what a library keeps per thread has one home. */
#ifndef PGS_GPU_WORKER_H
#define PGS_GPU_WORKER_H

#include <stdbool.h>

/* NULL on failure. */
struct pgs_worker *pgs_worker_start(void);

/* Waits for the result; one caller at a time. Without a worker, the caller makes the call. */
bool pgs_worker_call(struct pgs_worker *worker, bool (*function)(void *), void *argument);

/* Takes NULL too. */
void pgs_worker_stop(struct pgs_worker *worker);

#endif
