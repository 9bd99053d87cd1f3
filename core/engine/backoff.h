/* How a thread that has nothing to do gives up its core: it yields, and in the end sleeps. */
#ifndef PGS_CORE_ENGINE_BACKOFF_H
#define PGS_CORE_ENGINE_BACKOFF_H

#include <stdatomic.h>

#include "core/base.h"

/* Zero it at the start of a wait, and again whenever the awaited thing advances. */
struct pgs_backoff {
    bool slept, has_yielded;
    bool in_host;                          /* the wait is a blocking call of the host */
    unsigned idle_yields;                  /* since anything last happened */
    unsigned free_polls;                   /* that are left of those after a nap */
    uint32_t bells, rings;                 /* what it listens for at the doorbell */
    int64_t busy_at, awake_until, left_at; /* by pgs_now() */
    int64_t vigil_resumes_at;
};

/* Set when this thread has just got something done, even in the host, which puts sleep off. */
extern PGS_THREAD_LOCAL bool pgs_thread_was_busy;

/* Set on a thread that shares its core with the program, and so always waits as if crowded. */
extern PGS_THREAD_LOCAL bool pgs_thread_is_background;

static inline void pgs_pause_cpu(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* A lighter pause, for a short spin. It keeps the core from running many polls ahead, all of which
 * it would have to undo when the awaited line changes. */
static inline void pgs_end_poll(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#endif
}

/* Follows a poll that found nothing, and returns the time afterwards. It calls no MPI. */
int64_t pgs_back_off(struct pgs_backoff *backoff, bool may_sleep);

/* Forgets what has made this thread sleep instead of yielding. */
void pgs_trust_yields(void);

/* Polls that follow each other more closely have no work of the program's between them. */
#define PGS_WAITING_GAP (5 * PGS_MICROSECOND)

/* Tell that a call which must not block (a test, a probe) found nothing, or found something. When
 * CPUs are short and this thread does nothing but ask, a miss gives up the core. `began` is
 * from the first function, so that the poll's own time does not count as the program's work. */
int64_t pgs_poll_begins(void);
void pgs_poll_missed(int64_t began);
void pgs_poll_hit(void);

/* Set once the program has made a window, through which peers may need this rank at any time. */
extern atomic_bool pgs_expects_one_sided;

/* Set once the host has told that a turn of its loop moved data. Only UCX does. */
extern atomic_bool pgs_host_tells_of_traffic;

#endif
