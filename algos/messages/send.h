/* The sender's side. A short message is one packet. A longer one is an offer, followed by pieces:
 * at once if it is eager, and otherwise when the receiver grants it, unless that fetches the data
 * itself. All of this needs pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_SEND_H
#define PGS_ALGOS_MESSAGES_SEND_H

#include "algos/messages/message.h"
#include "algos/messages/prepare.h"

/* A longer message is one packet too if a shuttle takes it, which the sender fills so fast that
 * pieces would overlap little. */
PGS_INLINE bool pgs_goes_whole(const struct pgs_channel *channel, size_t bytes)
{
    return PGS_LIKELY(bytes <= PGS_WHOLE_BYTES) ||
           (pgs_channel_has_shuttle(channel, bytes) &&
            !atomic_load_explicit(&channel->inbox->congested, memory_order_relaxed));
}

/* Writes a message as one packet. False if it is too long for that, or must wait for room. */
PGS_INLINE bool pgs_send_whole(struct pgs_channel *channel, uint64_t origin, int tag,
                               const struct pgs_buffer *buffer)
{
    const size_t bytes = buffer->count * buffer->type.size;
    if (!pgs_goes_whole(channel, bytes) || PGS_UNLIKELY(channel->lines[PGS_LINE_ENVELOPES].first))
        return false;
    char *payload = pgs_channel_reserve(channel, bytes);
    if (PGS_UNLIKELY(!payload))
        return false;
    if (PGS_UNLIKELY(buffer->type.layout))
        pgs_block_gather(buffer, 0, 0, payload, bytes);
    else
        pgs_channel_fill(channel, payload, buffer->base, bytes);
    pgs_channel_publish(channel, PGS_PACKET_WHOLE, origin, tag, bytes);
    /* In an exchange, the peer's packet then travels while this one does. */
    __builtin_prefetch(pgs_channel_incoming(channel, pgs_channel_arrived(channel)));
    if (bytes > PGS_INLINE_BYTES)
        pgs_prepare_after(channel, bytes);
    return true;
}

/* Puts the send in line, or ends it. */
void pgs_send_start(struct pgs_task *task);

/* Do what the first in their line waits to do. False if the ring is full. */
bool pgs_send_envelope(struct pgs_message *send);
bool pgs_send_piece(struct pgs_message *send);

/* Takes in what a receiver says of an offer. */
void pgs_send_answered(struct pgs_channel *channel, enum pgs_packet_kind answer, uint64_t token);

/* Ends it with PGS_ERR_CANCELLED, now or later, unless it has been matched or buffered. */
void pgs_send_cancel(struct pgs_message *send);

/* Detaches a send whose data will not come, and tells the receiver. Returns whether that can no
 * longer read the buffer. */
bool pgs_send_withdraw(struct pgs_message *send);

#endif
