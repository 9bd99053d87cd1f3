/* The doorbell: how a rank that sleeps in a wait is woken by the peer that it waits for.
 *
 * A node has one futex, and each of its ranks a bit. A sleeper sets the bits of the ranks whose
 * flags it has polled in vain, polls once more, and sleeps. A rank that has raised a flag looks for
 * its own bit, and if that is set, clears it and wakes those who set it. For messages a sleeper
 * sets its own bit, and a sender rings the receiver's.
 *
 * Ringing has no fence, because that would double the cost of a small call. So a ring can be lost,
 * though only if the flag's store outlasts the sleeper's last poll. Every sleep is bounded, for the
 * host's progress engine, so a lost ring costs one nap. */
#ifndef PGS_CORE_ENGINE_DOORBELL_H
#define PGS_CORE_ENGINE_DOORBELL_H

#include <mpi.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "core/base.h"

#define PGS_COUNTED_CPUS 512

struct pgs_doorbell {
    _Atomic uint32_t listeners;    /* the bits that somebody waits for */
    _Atomic uint32_t rings;        /* the futex word */
    atomic_bool host_has_messages; /* some rank has left one to the host */
    /* The ranks that last waited on each CPU and are not asleep. It is only a hint. */
    alignas(2 * PGS_CACHE_LINE) atomic_int awake[PGS_COUNTED_CPUS];
};

/* One for each rank follows the doorbell. */
struct pgs_vigil {
    alignas(PGS_CACHE_LINE) atomic_int count; /* of that rank's calls that keep one */
};

/* Stands for any rank's call of the host that a peer may have to serve. */
#define PGS_BELL_HOST (1U << 31)

/* Private to the process until it is shared, or if that fails. */
extern struct pgs_doorbell *pgs_doorbell;
extern uint32_t pgs_own_bell; /* on a large node, several ranks have the same bit */

/* The bits of the ranks that this thread has polled in vain since it last backed off. */
extern PGS_THREAD_LOCAL uint32_t pgs_awaited_bells;

/* Collective over the ranks of a node. */
void pgs_doorbell_share(MPI_Comm node);

PGS_COLD void pgs_doorbell_wake(uint32_t bell);

static inline void pgs_doorbell_ring(uint32_t bell)
{
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_doorbell->listeners, memory_order_relaxed) & bell))
        pgs_doorbell_wake(bell);
}

/* Before the host gets a message to send or to receive. */
static inline void pgs_doorbell_ring_for_host(void)
{
    if (PGS_UNLIKELY(!atomic_load_explicit(&pgs_doorbell->host_has_messages, memory_order_relaxed)))
        pgs_doorbell->host_has_messages = true;
    pgs_doorbell_ring(PGS_BELL_HOST);
}

/* Bracket a call for which a peer may have to turn the host thousands of times. One ring cannot
 * tell that, so the node's waiting ranks stay awake until it ends. */
void pgs_doorbell_begin_vigil(void);
void pgs_doorbell_end_vigil(void);
bool pgs_doorbell_has_vigil(void);

/* Listen, poll once more, and then sleep with what listening returned. Sleeping ends at a ring or
 * at the time `until`, and returns the bells that were rung. */
uint32_t pgs_doorbell_listen(uint32_t bells);
uint32_t pgs_doorbell_sleep(uint32_t bells, uint32_t rings, int64_t until);

/* Counts this rank as awake on the caller's CPU, and returns whether another one is too. */
bool pgs_doorbell_has_company(void);

#endif
