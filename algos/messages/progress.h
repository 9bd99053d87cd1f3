/* Moving messages: taking in what has come, and working off the channels' lines. */
#ifndef PGS_ALGOS_MESSAGES_PROGRESS_H
#define PGS_ALGOS_MESSAGES_PROGRESS_H

#include "algos/messages/channel.h"

/* Takes the lock. Returns whether anything moved. */
bool pgs_messages_sweep(void);

/* The same, but it costs only a few loads when there is nothing to do. */
PGS_INLINE bool pgs_messages_poll(void)
{
    const int count = atomic_load_explicit(&pgs_channels.watched_count, memory_order_acquire);
    for (int i = 0; i < count; i++)
        if (pgs_channel_peek(atomic_load_explicit(&pgs_channels.watched[i], memory_order_acquire)))
            return pgs_messages_sweep();
    return (atomic_load_explicit(&pgs_channels.own->knocked, memory_order_relaxed) ||
            atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed)) &&
           pgs_messages_sweep();
}

/* Needs the lock. Writes what the lines hold, as far as the rings have room. It fetches nothing, so
 * that a program can start its own sends first. */
void pgs_messages_push(void);

/* Polls for as long as that is of use to the peers and no thread of the program does. */
void pgs_messages_help(void);

#endif
