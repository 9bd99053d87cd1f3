#include "core/engine/doorbell.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/host/host.h"
#include "core/machine/memory.h"

#define RANK_BELLS 31

static struct pgs_doorbell unshared;
static struct pgs_vigil unshared_vigil, *vigils = &unshared_vigil, *own_vigil = &unshared_vigil;
static int vigil_count = 1;
static atomic_int *_Atomic counted_in; /* this rank's place in `awake`, or NULL */

struct pgs_doorbell *pgs_doorbell = &unshared;
uint32_t pgs_own_bell = 1;
PGS_THREAD_LOCAL uint32_t pgs_awaited_bells;

/* The memory stays mapped for good, since another thread may be about to ring. */
void pgs_doorbell_share(MPI_Comm node)
{
    int rank = 0;
    int size = 0;
    PMPI(Comm_rank)(node, &rank);
    PMPI(Comm_size)(node, &size);
    if (size == 1)
        return;
    pgs_own_bell = 1U << rank % RANK_BELLS;
    struct pgs_memory_key key = {0};
    const size_t bytes = sizeof *pgs_doorbell + (size_t)size * sizeof *vigils;
    bool made = rank == 0 && pgs_memory_create(&key, bytes);
    PMPI(Bcast)(&key, sizeof key, MPI_BYTE, 0, node);
    struct pgs_doorbell *shared = pgs_memory_attach(&key, bytes);
    if (shared) {
        pgs_doorbell = shared;
        vigils = (struct pgs_vigil *)(shared + 1);
        own_vigil = &vigils[rank];
        vigil_count = size;
    }
    PMPI(Barrier)(node);
    if (made)
        close(key.fd);
}

static void futex(int operation, uint32_t value, const struct timespec *until, uint32_t bells)
{
    int saved = errno;
    syscall(SYS_futex, &pgs_doorbell->rings, operation, value, until, NULL, bells);
    errno = saved;
}

/* Clearing precedes counting, and in pgs_doorbell_listen reading the count precedes setting. So a
 * listener whose bit is cleared finds the count changed, or is already asleep. */
void pgs_doorbell_wake(uint32_t bell)
{
    atomic_fetch_and(&pgs_doorbell->listeners, ~bell);
    pgs_doorbell->rings++;
    futex(FUTEX_WAKE_BITSET, INT_MAX, NULL, bell);
}

static void count_in(atomic_int *count)
{
    if (count == atomic_load_explicit(&counted_in, memory_order_relaxed))
        return;
    atomic_int *before = atomic_exchange(&counted_in, count);
    if (before)
        --*before;
    if (count)
        ++*count;
}

bool pgs_doorbell_has_company(void)
{
    atomic_int *count = &pgs_doorbell->awake[(unsigned)sched_getcpu() % PGS_COUNTED_CPUS];
    count_in(count);
    return atomic_load_explicit(count, memory_order_relaxed) > 1;
}

void pgs_doorbell_begin_vigil(void)
{
    own_vigil->count++;
}

void pgs_doorbell_end_vigil(void)
{
    own_vigil->count--;
}

bool pgs_doorbell_has_vigil(void)
{
    for (int rank = 0; rank < vigil_count; rank++)
        if (atomic_load_explicit(&vigils[rank].count, memory_order_relaxed) > 0)
            return true;
    return false;
}

uint32_t pgs_doorbell_listen(uint32_t bells)
{
    uint32_t rings = pgs_doorbell->rings;
    atomic_fetch_or(&pgs_doorbell->listeners, bells);
    return rings;
}

uint32_t pgs_doorbell_sleep(uint32_t bells, uint32_t rings, int64_t until)
{
    struct timespec time = {until / PGS_SECOND, until % PGS_SECOND};
    const bool was_counted = atomic_load_explicit(&counted_in, memory_order_relaxed);
    count_in(NULL);
    if (bells)
        futex(FUTEX_WAIT_BITSET, rings, &time, bells);
    else
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    if (was_counted)
        pgs_doorbell_has_company();
    return bells & ~pgs_doorbell->listeners;
}
