#include "algos/messages/prepare.h"

#include "core/engine/lock.h"
#include "core/host/job.h"

/* More would push the lines out of the cache before they are used. */
#define MOST_PREPARED (64 * PGS_KIB)
#define BYTES_PER_STEP (8 * PGS_CACHE_LINE)

struct pgs_channel *_Atomic pgs_unprepared;

/* Returns whether there is more to do. */
static bool prepare(struct pgs_channel *channel)
{
    if (channel->prepared_bytes == 0) {
        channel->wanted_bytes = pgs_min(channel->expected_bytes, MOST_PREPARED);
        channel->expected_bytes = 0;
        pgs_channel_renew(channel);
        pgs_channel_restart(channel, 1);
    }
    const uint32_t place = channel->sent.bytes + (uint32_t)channel->prepared_bytes;
    if (pgs_job.crowded || channel->circle_filler.winner != PGS_FILL_ORDINARY ||
        !pgs_channel_has_room(channel, place + BYTES_PER_STEP))
        return false;
    for (uint32_t at = place; at != place + BYTES_PER_STEP; at += PGS_CACHE_LINE)
        pgs_prefetch_for_write(channel->out->data + (at & (pgs_channels.capacity - 1)));
    channel->prepared_bytes += BYTES_PER_STEP;
    return channel->prepared_bytes < channel->wanted_bytes;
}

void pgs_prepare_more(void)
{
    pgs_lock();
    struct pgs_channel *channel = atomic_load_explicit(&pgs_unprepared, memory_order_relaxed);
    if (channel && !prepare(channel))
        atomic_store_explicit(&pgs_unprepared, NULL, memory_order_relaxed);
    pgs_unlock();
}
