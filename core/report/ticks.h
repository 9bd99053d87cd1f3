/* The report's clock: the CPU's own counter, which takes half as long to read as the kernel's time.
 * Its rate is measured over the run. */
#ifndef PGS_CORE_REPORT_TICKS_H
#define PGS_CORE_REPORT_TICKS_H

#include "core/base.h"

extern bool pgs_ticks_are_steady;

PGS_INLINE int64_t pgs_ticks(void)
{
#if defined(__x86_64__)
    if (PGS_LIKELY(pgs_ticks_are_steady))
        return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
    return pgs_now();
}

void pgs_ticks_start(void);

/* The time from the start until now, on both clocks. */
struct pgs_elapsed {
    int64_t ticks, ns;
};

struct pgs_elapsed pgs_elapsed_now(void);

/* A duration in nanoseconds, and a moment as pgs_now has it. */
uint64_t pgs_ticks_duration(struct pgs_elapsed run, uint64_t ticks);
int64_t pgs_ticks_moment(struct pgs_elapsed run, int64_t ticks);

#endif
