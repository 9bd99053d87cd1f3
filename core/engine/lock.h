/* The lock of the transport and of parked requests. It is biased: a thread that keeps taking it
 * becomes its owner, and then needs no atomic instruction, each of which would wait for the stores
 * to a peer's cache.
 *
 * The owner raises its flag and then checks that it still is the owner. Another thread takes the
 * mutex, ends the ownership, makes every core order its memory (membarrier), and waits for the flag
 * to fall. So either the owner sees the change, or the other thread sees the flag. */
#ifndef PGS_CORE_ENGINE_LOCK_H
#define PGS_CORE_ENGINE_LOCK_H

#include <stdalign.h>
#include <stdatomic.h>

#include "core/base.h"

/* One for each thread that has ever been the owner, and one that all others share. */
struct pgs_lock_flag {
    alignas(PGS_CACHE_LINE) atomic_bool inside;
};

extern PGS_THREAD_LOCAL struct pgs_lock_flag *pgs_own_lock_flag;
extern struct pgs_lock_flag *_Atomic pgs_lock_owner;
extern bool pgs_lock_holds_mutex;

/* Until this has returned, nobody becomes the owner. In a process with threads the kernel takes 10
 * to 20 ms over it, so the program's own thread should not call it. */
void pgs_lock_allow_bias(void);

/* Spares that time if the process has no other thread yet, as before the host starts its own. */
void pgs_lock_foresee_bias(void);

void pgs_lock_mutex(void);
void pgs_unlock_mutex(void);

PGS_INLINE void pgs_lock(void)
{
    struct pgs_lock_flag *flag = pgs_own_lock_flag;
    atomic_store_explicit(&flag->inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_lock_owner, memory_order_acquire) != flag))
        pgs_lock_mutex();
}

PGS_INLINE void pgs_unlock(void)
{
    if (PGS_UNLIKELY(pgs_lock_holds_mutex))
        pgs_unlock_mutex();
    else
        atomic_store_explicit(&pgs_own_lock_flag->inside, false, memory_order_release);
}

/* Hints for a thread that would rather not disturb: whether the owner is inside, and whether this
 * thread was the last to take the mutex. */
bool pgs_lock_is_busy(void);
bool pgs_lock_was_mine(void);

#endif
