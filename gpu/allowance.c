#include "gpu/allowance.h"

#include <stdatomic.h>

#define START_MICROSECONDS ((int64_t)1000000)

static _Atomic int64_t credit = PGS_ALLOWED_CLIQUES * START_MICROSECONDS;
static atomic_int alive;

void pgs_allowance_earn(int64_t microseconds)
{
    credit += microseconds;
}

bool pgs_allowance_covers_a_start(void)
{
    return alive < PGS_ALLOWED_CLIQUES && credit >= START_MICROSECONDS;
}

void pgs_allowance_spend(void)
{
    credit -= START_MICROSECONDS;
    alive++;
}

void pgs_allowance_end(void)
{
    alive--;
}
