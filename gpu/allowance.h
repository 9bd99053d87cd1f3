/* How many NCCL communicators a process may start unless it is told to use NCCL. Each can take a
 * second to start, and hundreds of megabytes of the GPU. */
#ifndef PGS_GPU_ALLOWANCE_H
#define PGS_GPU_ALLOWANCE_H

#include "core/base.h"

/* So many may live at once, and so many may start before NCCL has saved any time. */
#define PGS_ALLOWED_CLIQUES 4

/* For each call that NCCL would shorten, whether it gets to or not. */
void pgs_allowance_earn(int64_t microseconds);

bool pgs_allowance_covers_a_start(void);

/* For every start and end, allowed or not. */
void pgs_allowance_spend(void);
void pgs_allowance_end(void);

#endif
