#include "core/report/ticks.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

__attribute__((used)) bool pgs_ticks_are_steady;

static struct pgs_elapsed start;

/* Tries again if it was interrupted between the two clocks. */
static struct pgs_elapsed read_both_clocks(void)
{
    struct pgs_elapsed best = {0};
    int64_t narrowest = INT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        const int64_t before = pgs_now();
        const int64_t ticks = pgs_ticks();
        const int64_t width = pgs_now() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct pgs_elapsed){ticks, before + width / 2};
        }
    }
    return best;
}

void pgs_ticks_start(void)
{
#ifdef __x86_64__
    const unsigned power_management = 0x80000007, invariant_tsc = 1 << 8;
    unsigned a = 0, b = 0, c = 0, d = 0;
    pgs_ticks_are_steady = __get_cpuid(power_management, &a, &b, &c, &d) && d & invariant_tsc;
#endif
    start = read_both_clocks();
}

struct pgs_elapsed pgs_elapsed_now(void)
{
    const struct pgs_elapsed now = read_both_clocks();
    return (struct pgs_elapsed){now.ticks - start.ticks, now.ns - start.ns};
}

uint64_t pgs_ticks_duration(struct pgs_elapsed run, uint64_t ticks)
{
    return run.ticks > 0 ? (uint64_t)((__int128)ticks * run.ns / run.ticks) : 0;
}

int64_t pgs_ticks_moment(struct pgs_elapsed run, int64_t ticks)
{
    const int64_t since_start = ticks > start.ticks ? ticks - start.ticks : 0;
    return start.ns + (int64_t)pgs_ticks_duration(run, (uint64_t)since_start);
}
