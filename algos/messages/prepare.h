/* Getting a ring ready for the next message, which is likely to be as long as the last.
 *
 * The receiver has read the circle's lines, so a store to one first waits until this core owns it
 * again. A rank asks for them ahead: a few at once, and the rest while it has nothing to do. Then
 * it also begins an empty circle anew. */
#ifndef PGS_ALGOS_MESSAGES_PREPARE_H
#define PGS_ALGOS_MESSAGES_PREPARE_H

#include "algos/messages/channel.h"

#define PGS_PREPARED_AT_ONCE (2 * PGS_KIB)

/* The channel that has last sent a payload, until it is ready. It may be read without the lock. */
extern struct pgs_channel *_Atomic pgs_unprepared;

/* Needs the lock. For a message that has just been written, and was not inline. After one in a
 * shuttle, the next is likely to have one too. */
PGS_INLINE void pgs_prepare_after(struct pgs_channel *channel, size_t bytes)
{
    if (channel->reserved.shuttle)
        return;
    const uint32_t place = pgs_channel_next_place(channel, bytes);
    const char *next = channel->out->data + (place & (pgs_channels.capacity - 1));
    if (bytes > PGS_PREPARED_AT_ONCE) {
        channel->expected_bytes += bytes;
        channel->prepared_bytes = 0;
        atomic_store_explicit(&pgs_unprepared, channel, memory_order_relaxed);
    } else if (pgs_channel_has_room(channel, pgs_payload_end(place, bytes))) {
        for (size_t at = 0; at < bytes; at += PGS_CACHE_LINE)
            pgs_prefetch_for_write(next + at);
    }
}

/* Takes the lock, and does a little of the rest. */
void pgs_prepare_more(void);

PGS_INLINE void pgs_prepare_while_idle(void)
{
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_unprepared, memory_order_relaxed)))
        pgs_prepare_more();
}

#endif
