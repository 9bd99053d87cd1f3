/* Moving messages: taking in what has come, and working off the channels' lines. */
#ifndef PGS_ALGOS_MESSAGES_PROGRESS_H
#define PGS_ALGOS_MESSAGES_PROGRESS_H

#include "algos/messages/prepare.h"
#include "core/engine/queue.h"

/* Takes the lock. Returns whether anything moved. */
bool pgs_messages_sweep(void);

/* Whether there is something to do besides the watched rings. */
PGS_INLINE bool pgs_channels_need_a_sweep(void)
{
    return atomic_load_explicit(&pgs_channels.own->knocked, memory_order_relaxed) ||
           atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed);
}

/* Like a sweep, but it costs only a few loads when there is nothing to do. */
PGS_INLINE bool pgs_messages_poll(void)
{
    if (pgs_channels_peek() || pgs_channels_need_a_sweep())
        return pgs_messages_sweep();
    pgs_prepare_while_idle();
    return false;
}

/* Tells the peers whether this rank has listed requests that need no host. */
void pgs_show_collectives(void);

/* All that can move without the host: messages, and those requests. */
PGS_INLINE bool pgs_poll_without_host(void)
{
    const bool moved = pgs_messages_poll();
    return (PGS_UNLIKELY(atomic_load_explicit(&pgs_hostless_requests, memory_order_relaxed)) &&
            pgs_requests_advance_hostless()) ||
           moved;
}

/* Needs the lock. Writes what the lines hold, as far as the rings have room. It fetches nothing, so
 * that a program can start its own sends first. */
void pgs_messages_push(void);

/* Polls for as long as that is of use to the peers and no thread of the program does. */
void pgs_messages_help(void);

#endif
