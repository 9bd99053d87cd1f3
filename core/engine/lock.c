#include "core/engine/lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/engine/backoff.h"
#include "core/machine/process.h"

/* Ending an ownership costs about as much as the mutex does this many times. */
#define TURNS_TO_OWN 512

static struct pgs_lock_flag common_flag;

PGS_THREAD_LOCAL struct pgs_lock_flag *pgs_own_lock_flag = &common_flag;
struct pgs_lock_flag *_Atomic pgs_lock_owner;
bool pgs_lock_holds_mutex;

/* The mutex guards the rest. A flag is never reused, since its thread may yet raise it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_lock_flag flags[64];
static size_t flags_used;
static const void *_Atomic last_holder;
static unsigned turns; /* of the last holder, in a row */
static atomic_bool may_bias;

static bool membarrier(int command)
{
    int saved = errno;
    bool done = syscall(SYS_membarrier, command, 0, 0) == 0;
    errno = saved;
    return done;
}

void pgs_lock_foresee_bias(void)
{
    if (pgs_process_has_one_thread())
        membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void pgs_lock_allow_bias(void)
{
    may_bias = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
               membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

static void end_ownership(struct pgs_lock_flag *owner)
{
    pgs_lock_owner = NULL;
    while (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        sched_yield(); /* the kernel is short of memory */
    while (atomic_load_explicit(&owner->inside, memory_order_acquire))
        sched_yield();
}

void pgs_lock_mutex(void)
{
    atomic_store_explicit(&pgs_own_lock_flag->inside, false, memory_order_release);
    pthread_mutex_lock(&mutex);
    struct pgs_lock_flag *owner = atomic_load_explicit(&pgs_lock_owner, memory_order_relaxed);
    if (owner)
        end_ownership(owner);
    turns = pgs_lock_was_mine() ? turns + 1 : 0;
    atomic_store_explicit(&last_holder, &pgs_own_lock_flag, memory_order_relaxed);
    pgs_lock_holds_mutex = true;
}

void pgs_unlock_mutex(void)
{
    pgs_lock_holds_mutex = false;
    if (turns >= TURNS_TO_OWN && may_bias && !pgs_thread_is_background) {
        if (pgs_own_lock_flag == &common_flag && flags_used < PGS_COUNT_OF(flags))
            pgs_own_lock_flag = &flags[flags_used++];
        if (pgs_own_lock_flag != &common_flag)
            atomic_store_explicit(&pgs_lock_owner, pgs_own_lock_flag, memory_order_release);
    }
    pthread_mutex_unlock(&mutex);
}

bool pgs_lock_is_busy(void)
{
    const struct pgs_lock_flag *owner = pgs_lock_owner;
    return owner && owner->inside;
}

bool pgs_lock_was_mine(void)
{
    return atomic_load_explicit(&last_holder, memory_order_relaxed) == &pgs_own_lock_flag;
}
