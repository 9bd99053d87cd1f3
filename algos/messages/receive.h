/* The receiver's side: matching, and taking in what the rings hold. All of this needs pgs_lock. */
#ifndef PGS_ALGOS_MESSAGES_RECEIVE_H
#define PGS_ALGOS_MESSAGES_RECEIVE_H

#include "algos/messages/arrival.h"

/* What a receive or a probe for that source looks for. */
static inline uint64_t pgs_origin_of(const struct pgs_team *team, int source)
{
    uint64_t communicator = team->messages.origin & ~(uint64_t)PGS_RANK_MASK;
    return communicator | (source == MPI_ANY_SOURCE ? PGS_ANY_RANK : (uint64_t)source);
}

/* Receives `arrival`, or if that is NULL whatever the task's envelope names. */
void pgs_receive_start(struct pgs_task *task, struct pgs_arrival *arrival);

/* Takes a receive that has not matched out of pgs_posted. */
void pgs_receive_unpost(struct pgs_message *receive);

/* Takes in a channel's packets. It stops at a message that no receive waits for, since one may yet
 * be posted and save a copy; such a message is taken only if it is the first packet. It also
 * stops after a piece if it has one to send back, while that piece's shuttle is in the cache. */
bool pgs_receive_packets(struct pgs_channel *channel);

/* Takes in the message that a probe has left in its ring, so that no other gets ahead of it. */
PGS_INLINE bool pgs_receive_probed(void)
{
    struct pgs_channel *channel = pgs_channels.probed;
    if (PGS_LIKELY(!channel))
        return false;
    pgs_channels.probed = NULL;
    return pgs_receive_packets(channel);
}

/* Whether a posted receive would take this envelope. */
bool pgs_is_awaited(uint64_t origin, int tag);

/* The next three let a receive that finds its message in a ring do without being posted. */

/* The next packet of an open ring, if it is a whole message for such a receive, and no earlier
 * message or receive comes before that; or NULL. */
PGS_INLINE const struct pgs_packet *pgs_comes_first(const struct pgs_channel *channel,
                                                    uint64_t origin, int tag, uint32_t *stamp)
{
    const uint64_t ignored = (origin & PGS_RANK_MASK) == PGS_ANY_RANK ? PGS_ANY_RANK : 0;
    const struct pgs_packet *packet = pgs_channel_peek(channel);
    if (!packet)
        return NULL;
    *stamp = atomic_load_explicit(&packet->stamp, memory_order_relaxed);
    return PGS_LIKELY(pgs_stamp_kind(*stamp) == PGS_PACKET_WHOLE &&
                      (packet->origin | ignored) == origin &&
                      (packet->tag == tag || tag == MPI_ANY_TAG) &&
                      !atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed) &&
                      (!pgs_posted.count || !pgs_is_awaited(packet->origin, packet->tag)))
               ? packet
               : NULL;
}

/* It must fit. And a rank that keeps finding its message so must not leave other rings unread. */
PGS_INLINE bool pgs_may_take_whole(const struct pgs_channel *channel, uint32_t stamp,
                                   const struct pgs_buffer *buffer)
{
    const bool is_time_to_sweep = pgs_channel_arrived(channel) % 16 == 0 &&
                                  (pgs_channels.watched_count > 1 || pgs_channels_need_a_sweep());
    return pgs_stamp_bytes(stamp) <= buffer->count * buffer->type.size && !is_time_to_sweep;
}

/* For the first in its line: reads the data from the sender's memory, or asks for the pieces. */
void pgs_receive_fetch(struct pgs_message *receive);

#endif
