#include "algos/messages/receive.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "algos/messages/send.h"
#include "core/engine/backoff.h"
#include "core/engine/queue.h"
#include "core/host/job.h"

/* The most that one turn reads through the kernel, which keeps the lock from other threads. */
#define FETCH_BYTES (16 * PGS_MIB)

/* More cache misses than this do not overlap. */
#define PACKETS_AT_ONCE 8

/* With more, the switches between pieces cost more than the kernel's copy. */
#define MOST_RANKS_PER_CPU_FOR_PIECES 4

static size_t posted_of_form[PGS_FORMS], posted_wildcards;
static uint64_t posted_ever;

PGS_INLINE void unpost(struct pgs_message *receive)
{
    pgs_table_remove(&pgs_posted, &receive->link);
    posted_of_form[receive->form]--;
    posted_wildcards -= receive->form != 0;
    receive->posted = false;
    if (receive->channel)
        pgs_channel_add_posted(receive->channel, -1);
}

void pgs_receive_unpost(struct pgs_message *receive)
{
    unpost(receive);
}

/* The earliest posted receive that takes this envelope, or NULL. */
PGS_INLINE struct pgs_message *find_posted(uint64_t origin, int tag)
{
    struct pgs_message *earliest =
        posted_of_form[0] ? (struct pgs_message *)pgs_table_find(&pgs_posted, origin, tag) : NULL;
    for (int form = 1; posted_wildcards && form < PGS_FORMS; form++) {
        if (!posted_of_form[form])
            continue;
        struct pgs_message *found = (struct pgs_message *)pgs_table_find(
            &pgs_posted, pgs_origin_in_form(form, origin), pgs_tag_in_form(form, tag));
        if (found && (!earliest || found->number < earliest->number))
            earliest = found;
    }
    return earliest;
}

bool pgs_is_awaited(uint64_t origin, int tag)
{
    return find_posted(origin, tag);
}

static PGS_COLD void refuse_length(struct pgs_task *task, size_t bytes)
{
    const struct pgs_buffer *buffer = &task->op->recv;
    const struct pgs_envelope *envelope = &task->envelope;
    if (task->is_part)
        pgs_fitting_bytes(task, envelope->peer, bytes, envelope->bytes);
    else if (bytes > envelope->bytes)
        pgs_fail(&task->error, PGS_ERR_TRUNCATED,
                 "the message from rank %d with tag %d is longer than the buffer's %zu elements "
                 "(its %zu bytes were truncated)",
                 envelope->peer, envelope->tag, buffer->count, bytes);
    else
        pgs_fail(&task->error, PGS_ERR_MISMATCH,
                 "rank %d sent %zu bytes with tag %d, which is no whole number of elements of %zu "
                 "bytes",
                 envelope->peer, bytes, envelope->tag, buffer->type.size);
}

/* The envelope's bytes are those that fit. A process group's elements are powers of two. */
PGS_INLINE void note_match(struct pgs_message *receive, uint64_t origin, int tag, size_t bytes)
{
    struct pgs_task *task = receive->task;
    const struct pgs_buffer *buffer = &task->op->recv;
    const size_t room = buffer->count * buffer->type.size;
    task->envelope =
        (struct pgs_envelope){(int)(origin & PGS_RANK_MASK), tag, pgs_min(bytes, room)};
    if (PGS_UNLIKELY(bytes > room || (bytes & (buffer->type.size - 1) && task->team->control)))
        refuse_length(task, bytes);
}

/* Stores the next bytes of the message, as far as they fit. */
PGS_INLINE void write_data(struct pgs_message *receive, struct pgs_channel *channel,
                           const char *from, size_t bytes)
{
    struct pgs_task *task = receive->task;
    const size_t offset = receive->moved;
    receive->moved += bytes;
    bytes = offset < task->envelope.bytes ? pgs_min(bytes, task->envelope.bytes - offset) : 0;
    if (PGS_LIKELY(receive->data))
        pgs_filler_copy(&channel->result_filler, receive->data + offset, from, bytes);
    else if (task->pipe)
        task->pipe->write(task->pipe, from, bytes);
    else
        pgs_block_scatter(&task->op->recv, 0, offset, from, bytes);
}

/* For a receive that has matched an offer, and has all that has come of it so far. */
static __attribute__((noinline)) void accept_offer(struct pgs_message *receive,
                                                   struct pgs_channel *channel,
                                                   const struct pgs_offer *offer, bool granted)
{
    receive->channel = channel;
    receive->offer = *offer;
    if (granted && receive->moved == offer->bytes) {
        pgs_message_end(receive);
        return;
    }
    pgs_transfer_begin(receive);
    if (!granted && offer->address && receive->data && channel->may_fetch)
        pgs_line_join(receive, PGS_LINE_FETCHES);
    else if (!granted)
        pgs_message_reply(receive, PGS_PACKET_GRANT);
}

static PGS_COLD void fail_as_withdrawn(struct pgs_message *receive)
{
    const struct pgs_envelope *envelope = &receive->task->envelope;
    pgs_fail(&receive->task->error, PGS_ERR_PEER, "rank %d gave up its message with tag %d",
             envelope->peer, envelope->tag);
    pgs_message_end(receive);
}

static void take_over(struct pgs_message *receive, struct pgs_arrival *arrival)
{
    const struct pgs_message early = arrival->message;
    const bool spoiled = arrival->spoiled;
    note_match(receive, arrival->filed[0].origin, arrival->filed[0].tag, early.offer.bytes);
    if (!spoiled)
        write_data(receive, early.channel, early.data, early.moved);
    pgs_arrival_drop(arrival);
    if (PGS_UNLIKELY(spoiled))
        fail_as_withdrawn(receive);
    else
        accept_offer(receive, early.channel, &early.offer, early.granted);
}

/* Whether the receive has ended or matched. */
static __attribute__((noinline)) bool match_at_start(struct pgs_message *receive, uint64_t origin,
                                                     struct pgs_arrival *arrival)
{
    if (receive->task->error.code) {
        pgs_message_end(receive);
        return true;
    }
    pgs_receive_probed();
    if (!arrival)
        arrival = pgs_arrival_find(origin, receive->task->envelope.tag);
    if (arrival)
        take_over(receive, arrival);
    return arrival;
}

void pgs_receive_start(struct pgs_task *task, struct pgs_arrival *arrival)
{
    const struct pgs_buffer *buffer = &task->op->recv;
    const int source = task->envelope.peer;
    const int tag = task->envelope.tag;
    const uint64_t origin = pgs_origin_of(task->team, source) | pgs_origin_flag_of(task);
    struct pgs_message *receive = pgs_message_of(task);
    pgs_message_init(receive, PGS_MESSAGE_RECEIVE, task, NULL,
                     buffer->type.layout || task->pipe ? NULL : buffer->base);
    if ((task->error.code | (uintptr_t)arrival | (uintptr_t)pgs_channels.probed |
         atomic_load_explicit(&pgs_arrivals_count, memory_order_relaxed)) &&
        match_at_start(receive, origin, arrival))
        return;
    receive->form = pgs_form_of(origin, tag);
    posted_of_form[receive->form]++;
    posted_wildcards += receive->form != 0;
    receive->number = ++posted_ever;
    receive->posted = true;
    if (source != MPI_ANY_SOURCE) {
        receive->channel = task->team->messages.channels[source];
        const uint32_t earlier = pgs_channel_add_posted(receive->channel, 1);
        /* A program posts its receives and then sends as many; a schedule has sent already. */
        if (earlier < PACKETS_AT_ONCE && !task->is_part)
            pgs_channel_reclaim(receive->channel, earlier);
    }
    pgs_table_add(&pgs_posted, &receive->link, origin, tag);
}

PGS_INLINE void deliver(struct pgs_message *receive, struct pgs_channel *channel,
                        const struct pgs_packet *packet, uint32_t stamp, const char *payload)
{
    unpost(receive);
    if (PGS_UNLIKELY(pgs_stamp_kind(stamp) == PGS_PACKET_OFFER)) {
        const struct pgs_offer *offer = &packet->offer;
        note_match(receive, packet->origin, packet->tag, offer->bytes);
        accept_offer(receive, channel, offer, offer->eager && !offer->synchronous);
        return;
    }
    note_match(receive, packet->origin, packet->tag, pgs_stamp_bytes(stamp));
    write_data(receive, channel, payload, pgs_stamp_bytes(stamp));
    if (PGS_LIKELY(receive->data))
        pgs_task_finish(receive->task);
    else
        pgs_message_end(receive);
}

static bool bypasses_caches(const struct pgs_message *receive)
{
    return receive->data && receive->task->envelope.bytes >= pgs_channels.uncached_bytes;
}

static void write_piece(struct pgs_message *receive, const char *from, size_t bytes)
{
    if (!receive->data || receive->moved + bytes > receive->task->envelope.bytes) {
        write_data(receive, receive->channel, from, bytes);
        return;
    }
    pgs_result_copy(&receive->channel->result_filler, bypasses_caches(receive),
                    receive->data + receive->moved, from, bytes);
    receive->moved += bytes;
}

static bool take_piece(struct pgs_message *message, const char *payload, size_t bytes)
{
    if (message->kind == PGS_MESSAGE_RECEIVE) {
        write_piece(message, payload, bytes);
        if (message->moved == message->offer.bytes && message->line == PGS_LINES)
            pgs_message_end(message);
        return true;
    }
    if (!pgs_arrival_make_room((struct pgs_arrival *)message))
        return pgs_arrival_lacks_memory(message->channel);
    pgs_copy(message->data + message->moved, payload, bytes);
    message->moved += bytes;
    return true;
}

static PGS_COLD void take_back(struct pgs_message *message, enum pgs_packet_kind kind)
{
    struct pgs_arrival *arrival =
        message->kind == PGS_MESSAGE_ARRIVAL ? (struct pgs_arrival *)message : NULL;
    if (kind == PGS_PACKET_RETRACT) {
        if (arrival && !arrival->claimed && !message->granted) {
            pgs_arrival_forget(arrival);
            pgs_message_reply(message, PGS_PACKET_RETRACTED);
        }
    } else if (!arrival) {
        fail_as_withdrawn(message);
    } else if (arrival->claimed) {
        arrival->spoiled = true;
    } else {
        pgs_arrival_drop(arrival);
    }
}

/* A packet without an envelope. Its offer may have ended here. False for lack of memory. */
static __attribute__((noinline)) bool take_sequel(struct pgs_channel *channel, uint64_t token,
                                                  uint32_t stamp, const char *payload)
{
    const enum pgs_packet_kind kind = pgs_stamp_kind(stamp);
    if (kind >= PGS_PACKET_GRANT) {
        pgs_send_answered(channel, kind, token);
        return true;
    }
    struct pgs_message *message = pgs_transfer_find(channel, token, false);
    if (message && kind == PGS_PACKET_PIECE)
        return take_piece(message, payload, pgs_stamp_bytes(stamp));
    if (message)
        take_back(message, kind);
    /* The offer has gone with its communicator. Had it matched, that answer would come first. */
    return message || kind != PGS_PACKET_RETRACT ||
           pgs_message_notify(channel, PGS_PACKET_RETRACTED, token);
}

bool pgs_receive_packets(struct pgs_channel *channel)
{
    uint32_t count = 0, inlined = 0;
    const struct pgs_packet *packet;
    for (bool more = true; more && (packet = pgs_channel_peek(channel));) {
        const uint32_t stamp = atomic_load_explicit(&packet->stamp, memory_order_relaxed);
        const char *payload = pgs_channel_payload(channel, packet, stamp);
        __builtin_prefetch(payload);
        struct pgs_message *receive = NULL;
        if (pgs_stamp_kind(stamp) > PGS_PACKET_OFFER) {
            if (!take_sequel(channel, packet->origin, stamp, payload))
                break;
            more = !channel->lines[PGS_LINE_PIECES].first;
        } else if (PGS_LIKELY(receive = find_posted(packet->origin, packet->tag))) {
            if (count == 0)
                pgs_channel_look_ahead(channel, PACKETS_AT_ONCE - 1);
            deliver(receive, channel, packet, stamp, payload);
            inlined += payload == packet->data;
            /* A look at the next packet would take back a line that the peer has reclaimed. */
            more = pgs_posted.count || pgs_transfers.count;
        } else if (count > 0 || !pgs_arrival_keep(channel, packet, stamp, payload)) {
            break;
        } else {
            more = false;
        }
        pgs_channel_consume(channel, packet, stamp);
        more &= ++count < PGS_RING_PACKETS;
    }
    /* The answer to a longer message takes too long to make. */
    for (uint32_t ahead = 0; ahead < inlined && ahead < PACKETS_AT_ONCE; ahead++)
        pgs_channel_reclaim(channel, ahead);
    return count > 0;
}

/* Pieces need the sender, which will come to them if it only waits, or if it exchanges messages
 * with this rank. The kernel's copy is then slower, and leaves the sender's buffer in this rank's
 * cache, from where its next writer must fetch it. But a progress thread that is short of a CPU
 * does better to need one only once. */
static bool gains_from_pieces(const struct pgs_message *receive)
{
    if (receive->moved > 0 || receive->channel->index == pgs_channels.own_index)
        return false;
    if (pgs_job.crowded && pgs_thread_is_background)
        return false;
    if (pgs_job.crowded && bypasses_caches(receive))
        return true;
    return pgs_job.ranks_per_cpu <= MOST_RANKS_PER_CPU_FOR_PIECES &&
           (pgs_long_sends > 0 ||
            atomic_load_explicit(&receive->channel->in->awaited, memory_order_relaxed));
}

void pgs_receive_fetch(struct pgs_message *receive)
{
    struct pgs_channel *channel = receive->channel;
    if (gains_from_pieces(receive)) {
        pgs_line_leave(receive);
        pgs_message_reply(receive, PGS_PACKET_GRANT);
        return;
    }
    const size_t wanted = receive->task->envelope.bytes;
    const size_t bytes = pgs_min(wanted - receive->moved, FETCH_BYTES);
    struct iovec to = {receive->data + receive->moved, bytes};
    struct iovec from = {(char *)(uintptr_t)receive->offer.address + receive->moved, bytes};
    const int programs_errno = errno;
    if (channel->index == pgs_channels.own_index)
        memcpy(to.iov_base, from.iov_base, bytes);
    else if (process_vm_readv(channel->inbox->pid, &to, 1, &from, 1, 0) != (ssize_t)bytes)
        channel->may_fetch = false;
    errno = programs_errno;

    receive->moved += bytes;
    if (channel->may_fetch && receive->moved < wanted)
        return;
    receive->moved = channel->may_fetch ? receive->offer.bytes : 0;
    pgs_line_leave(receive);
    pgs_message_reply(receive, channel->may_fetch ? PGS_PACKET_FETCHED : PGS_PACKET_GRANT);
}
