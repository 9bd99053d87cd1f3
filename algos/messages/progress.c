#include "algos/messages/progress.h"

#include "algos/messages/receive.h"
#include "algos/messages/rounds.h"
#include "algos/messages/send.h"
#include "core/engine/backoff.h"
#include "core/engine/lock.h"
#include "core/engine/queue.h"
#include "core/host/job.h"

/* Following stops when nothing has moved for the first of these times, and after the second. */
#define PATIENCE (50 * PGS_MICROSECOND)
#define LONGEST_FOLLOWING (20 * PGS_MILLISECOND)

atomic_bool pgs_messages_midway;

static bool write_reply(struct pgs_message *message)
{
    if (!pgs_channel_reserve(message->channel, 0))
        return false;
    pgs_channel_publish(message->channel, message->reply, message->offer.token, 0, 0);
    pgs_line_leave(message);
    bool was_last_duty = !message->task || (message->kind == PGS_MESSAGE_RECEIVE &&
                                            message->moved == message->offer.bytes);
    if (was_last_duty)
        pgs_message_end(message);
    return true;
}

static bool work_off(struct pgs_channel *channel, enum pgs_line line,
                     bool (*write)(struct pgs_message *), size_t most)
{
    size_t written = 0;
    while (written < most && channel->lines[line].first && write(channel->lines[line].first))
        written++;
    return written > 0;
}

static bool serve(struct pgs_channel *channel, bool may_fetch, size_t most_pieces)
{
    bool moved = work_off(channel, PGS_LINE_REPLIES, write_reply, SIZE_MAX);
    moved |= work_off(channel, PGS_LINE_ENVELOPES, pgs_send_envelope, SIZE_MAX);
    moved |= work_off(channel, PGS_LINE_PIECES, pgs_send_piece, most_pieces);
    if (!may_fetch || !channel->lines[PGS_LINE_FETCHES].first)
        return moved;
    pgs_receive_fetch(channel->lines[PGS_LINE_FETCHES].first);
    work_off(channel, PGS_LINE_REPLIES, write_reply, SIZE_MAX);
    return true;
}

/* Tells the peer whether this rank owes it something. That rank must know of the ring to see it,
 * and once it sees that nothing is owed, it also sees the last packet. */
static void show_stall(struct pgs_channel *channel)
{
    if (!channel->out_is_open)
        pgs_channel_renew(channel);
    if (atomic_load_explicit(&channel->out->stalled, memory_order_relaxed) == channel->busy)
        return;
    atomic_store_explicit(&channel->out->stalled, channel->busy, memory_order_release);
    if (channel->busy && !atomic_load_explicit(&channel->out->watched, memory_order_relaxed))
        pgs_channel_knock(channel);
}

static bool serve_all(bool may_fetch, size_t most_pieces)
{
    bool moved = false;
    struct pgs_channel *still_busy = NULL;
    struct pgs_channel *channel = atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed);
    for (struct pgs_channel *next; channel; channel = next) {
        next = channel->next_busy;
        moved |= serve(channel, may_fetch, most_pieces);
        channel->busy = false;
        for (int line = 0; line < PGS_LINES; line++)
            channel->busy |= channel->lines[line].first != NULL;
        show_stall(channel);
        if (channel->busy) {
            channel->next_busy = still_busy;
            still_busy = channel;
        }
    }
    atomic_store_explicit(&pgs_channels.busy, still_busy, memory_order_relaxed);
    return moved;
}

/* A peer may empty the ring as fast as this fills it, so there is a bound. */
void pgs_messages_push(void)
{
    serve_all(false, PGS_RING_PACKETS / 16);
    if (pgs_transfers.count)
        atomic_store_explicit(&pgs_messages_midway, true, memory_order_relaxed);
}

static bool is_midway(int watched_count)
{
    bool midway = pgs_transfers.count > 0;
    for (int i = 0; i < watched_count && !midway; i++)
        midway = atomic_load_explicit(
            &atomic_load_explicit(&pgs_channels.watched[i], memory_order_relaxed)->in->stalled,
            memory_order_relaxed);
    return midway;
}

bool pgs_messages_sweep(void)
{
    bool moved = false;
    pgs_lock();
    moved |= pgs_receive_probed();
    const int count = atomic_load_explicit(&pgs_channels.watched_count, memory_order_relaxed);
    for (int i = 0; i < count; i++)
        moved |= pgs_receive_packets(
            atomic_load_explicit(&pgs_channels.watched[i], memory_order_relaxed));
    if (PGS_UNLIKELY(atomic_load_explicit(&pgs_channels.own->knocked, memory_order_relaxed)))
        moved |= pgs_channels_answer(pgs_receive_packets);
    if (atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed))
        moved |= serve_all(true, 1);
    if (atomic_load_explicit(&pgs_due_wholes, memory_order_relaxed))
        moved |= pgs_rounds_resume();
    atomic_store_explicit(&pgs_messages_midway, is_midway(count), memory_order_relaxed);
    pgs_unlock();
    return moved;
}

static bool poll_sparingly(void)
{
    pgs_keeps_sparingly = true;
    const bool moved = pgs_messages_poll();
    pgs_keeps_sparingly = false;
    return moved;
}

/* Where CPUs are short, the other end of a long message may have to wait for one. Were this thread
 * to park meanwhile, each ring of data would cost the delay after which it is woken. */
static bool must_outwait_peer(void)
{
    return pgs_job.crowded && atomic_load_explicit(&pgs_messages_midway, memory_order_relaxed) &&
           !pgs_requests_pending();
}

void pgs_messages_follow(int64_t patience)
{
    const int64_t began = pgs_now();
    struct pgs_backoff backoff = {0};
    for (int64_t now = began, gives_up_at = began + patience;
         now - began < LONGEST_FOLLOWING && pgs_lock_was_mine();) {
        const bool moved = poll_sparingly();
        now = pgs_now();
        if (moved) {
            gives_up_at = now + PATIENCE;
            backoff = (struct pgs_backoff){0};
        } else if (must_outwait_peer()) {
            now = pgs_back_off(&backoff, true);
        } else if (now < gives_up_at) {
            pgs_pause_cpu();
        } else {
            return;
        }
    }
}

void pgs_messages_help(void)
{
    if (pgs_lock_is_busy())
        return;
    /* The program may be computing, so no time goes into buffering what no host would. */
    pgs_arrivals_age(pgs_now(), false);
    pgs_channels_find_lost_knocks();
    if (poll_sparingly())
        pgs_messages_follow(PATIENCE);
}
