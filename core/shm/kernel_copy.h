/* Whether the kernel's copy between two processes is slow beside a copy through shared memory. That
 * depends on the CPU, the kernel and its mitigations, so it is timed when the job starts. */
#ifndef PGS_CORE_SHM_KERNEL_COPY_H
#define PGS_CORE_SHM_KERNEL_COPY_H

#include "core/base.h"

/* Collective over WORLD, and the same on all ranks. PGSHIM_KERNEL_COPY overrides the timing. */
bool pgs_kernel_copy_is_slow(void);

/* Nanoseconds for the same bytes. */
struct pgs_copy_times {
    uint64_t into_slot, out_of_slot, through_kernel;
};

/* The decision, apart from the clock. Two ranks share a pipeline's two copies as they do the
 * kernel's one. The kernel must lose by an eighth. */
static inline bool pgs_kernel_loses(struct pgs_copy_times times)
{
    return times.through_kernel / 9 > (times.into_slot + times.out_of_slot) / 8;
}

#endif
