/* The short way of a blocking call, for a short message in host memory: straight into or out of a
 * ring, with no request. Each of these takes pgs_lock, and returns false if the call must take the
 * long way. */
#ifndef PGS_ALGOS_MESSAGES_SHORTCUTS_H
#define PGS_ALGOS_MESSAGES_SHORTCUTS_H

#include "algos/messages/progress.h"
#include "algos/messages/receive.h"
#include "algos/messages/send.h"
#include "core/engine/backoff.h"
#include "core/engine/lock.h"
#include "core/host/job.h"
#include "core/types/checkers.h"

/* Ranks in step get a short message in less time than it takes to begin a wait. */
#define PGS_HOPEFUL_POLLS 512

PGS_INLINE int pgs_hopeful_polls(void)
{
    return pgs_job.crowded ? 1 : PGS_HOPEFUL_POLLS;
}

/* A program that polls for something else between its messages is not idle. */
PGS_INLINE void pgs_message_counts_as_work(void)
{
    if (PGS_UNLIKELY(pgs_job.crowded))
        pgs_poll_hit();
}

PGS_INLINE bool pgs_send_at_once(const struct pgs_team *team, int peer, int tag,
                                 const struct pgs_buffer *buffer)
{
    if (PGS_UNLIKELY(__asan_region_is_poisoned))
        return false;
    pgs_lock();
    bool sent = pgs_send_whole(team->messages.channels[peer], team->messages.origin, tag, buffer);
    pgs_unlock();
    pgs_message_counts_as_work();
    return sent;
}

/* Waits a moment for a packet. If pgs_comes_first finds it to be for this call, this returns its
 * channel and keeps the lock. */
PGS_INLINE struct pgs_channel *pgs_glance(const struct pgs_team *team, int source, int tag,
                                          const struct pgs_packet **packet, uint32_t *stamp)
{
    const uint64_t wanted = pgs_origin_of(team, source);
    struct pgs_channel *channel;
    if (atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed))
        return NULL;
    for (int polls = pgs_hopeful_polls(); !(channel = pgs_channels_peek());) {
        if (--polls == 0 || pgs_channels_need_a_sweep())
            return NULL;
        pgs_prepare_while_idle();
        pgs_end_poll();
    }
    pgs_lock();
    if (pgs_channels.probed)
        channel = pgs_channels.probed;
    if (PGS_LIKELY(*packet = pgs_comes_first(channel, wanted, tag, stamp)))
        return channel;
    pgs_unlock();
    return NULL;
}

PGS_INLINE struct pgs_envelope pgs_envelope_of(const struct pgs_packet *packet, uint32_t stamp)
{
    return (struct pgs_envelope){(int)(packet->origin & PGS_RANK_MASK), packet->tag,
                                 pgs_stamp_bytes(stamp)};
}

/* It leaves a message alone that does not fit, or whose length has bits of `forbidden`. */
PGS_INLINE bool pgs_receive_at_once(const struct pgs_team *team, int source, int tag,
                                    const struct pgs_buffer *buffer, size_t forbidden,
                                    struct pgs_envelope *envelope)
{
    const struct pgs_packet *packet;
    uint32_t stamp;
    struct pgs_channel *channel;
    if (PGS_UNLIKELY(__asan_region_is_poisoned) ||
        !(channel = pgs_glance(team, source, tag, &packet, &stamp)))
        return false;
    const bool takes =
        pgs_may_take_whole(channel, stamp, buffer) && !(pgs_stamp_bytes(stamp) & forbidden);
    if (PGS_LIKELY(takes)) {
        pgs_channel_unload(channel, buffer, pgs_channel_payload(channel, packet, stamp),
                           pgs_stamp_bytes(stamp));
        *envelope = pgs_envelope_of(packet, stamp);
        pgs_channel_consume(channel, packet, stamp);
        pgs_channel_reclaim(channel, 0); /* for an answer */
        pgs_channels.probed = NULL;
    }
    pgs_unlock();
    return takes;
}

/* The message stays in its ring, for the receive that follows. */
PGS_INLINE bool pgs_probe_at_once(const struct pgs_team *team, int source, int tag,
                                  struct pgs_envelope *envelope)
{
    const struct pgs_packet *packet;
    uint32_t stamp;
    struct pgs_channel *channel = pgs_glance(team, source, tag, &packet, &stamp);
    if (!channel)
        return false;
    __builtin_prefetch(pgs_channel_payload(channel, packet, stamp));
    *envelope = pgs_envelope_of(packet, stamp);
    pgs_channels.probed = channel;
    pgs_unlock();
    return true;
}

#endif
