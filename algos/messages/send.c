#include "algos/messages/send.h"

#include "algos/messages/spares.h"
#include "core/settings/settings.h"
#include "core/types/checkers.h"

/* The receiver copies one piece while the sender copies the next, so a message has several. */
#define PIECES_WANTED 2
#define SHORTEST_PIECE (4 * PGS_KIB)
#define LONGEST_PIECE (32 * PGS_KIB)

/* MPICH and MVAPICH buffer any number of messages that are somewhat longer than a packet. */
#define ALWAYS_EAGER_BYTES (16 * PGS_KIB)

static size_t piece_bytes(size_t bytes)
{
    size_t piece =
        pgs_settings.chunk ? pgs_settings.chunk : pgs_max(SHORTEST_PIECE, bytes / PIECES_WANTED);
    piece = pgs_min(piece, pgs_min(LONGEST_PIECE, pgs_channels.capacity / 4));
    return pgs_round_up(piece, PGS_CACHE_LINE);
}

static bool read_data(struct pgs_message *send, char *to, size_t bytes)
{
    struct pgs_task *task = send->task;
    if (send->data)
        pgs_channel_fill(send->channel, to, send->data + send->moved, bytes);
    else if (task->pipe)
        return task->pipe->read(task->pipe, to, bytes);
    else
        pgs_block_gather(&task->op->send, 0, send->moved, to, bytes);
    return true;
}

static bool make_copy(struct pgs_message *send)
{
    struct pgs_task *task = send->task;
    char *copy = pgs_spares_alloc(send->offer.bytes);
    if (!copy)
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for a copy of the buffer");
    bool copied = true;
    if (task->pipe)
        copied = task->pipe->read(task->pipe, copy, send->offer.bytes);
    else
        pgs_block_read(&task->op->send, 0, 0, copy, send->offer.bytes);
    send->data = copy;
    send->owns_data = true;
    return copied;
}

void pgs_send_start(struct pgs_task *task)
{
    const struct pgs_buffer *buffer = &task->op->send;
    struct pgs_message *send = pgs_message_of(task);
    pgs_message_init(send, PGS_MESSAGE_SEND, task,
                     task->team->messages.channels[task->envelope.peer],
                     buffer->type.layout || task->pipe ? NULL : buffer->base);
    send->offer.bytes = buffer->count * buffer->type.size;
    if (task->error.code || (task->on_copies && send->offer.bytes > 0 && !make_copy(send)))
        pgs_message_end(send);
    else
        pgs_line_join(send, PGS_LINE_ENVELOPES);
}

/* A process group's long send has always waited for its receive, so nothing else may grant it. */
static void make_offer(struct pgs_message *send)
{
    struct pgs_channel *channel = send->channel;
    struct pgs_offer *offer = &send->offer;
    bool congested = atomic_load_explicit(&channel->inbox->congested, memory_order_relaxed);
    offer->token = ++channel->tokens;
    offer->eager = offer->bytes <= (congested ? ALWAYS_EAGER_BYTES : PGS_EAGER_BYTES);
    channel->held_back = (channel->held_back && channel->transfers > 0) ||
                         (!offer->eager && offer->bytes <= PGS_EAGER_BYTES);
    offer->synchronous =
        send->task->synchronous || (send->task->team->control && offer->bytes > PGS_EAGER_BYTES);
    bool may_be_fetched =
        !offer->eager && !send->owns_data && pgs_settings.single_copy && !pgs_under_memcheck();
    offer->address = may_be_fetched ? (uintptr_t)send->data : 0;
    send->granted = offer->eager && !offer->synchronous;
}

/* All its pieces are in the ring, or it must wait for a grant before it sends any. */
static void await_answer(struct pgs_message *send)
{
    pgs_line_leave(send);
    if (send->granted)
        pgs_message_end(send);
    else if (send->retracts)
        pgs_message_reply(send, PGS_PACKET_RETRACT);
}

bool pgs_send_envelope(struct pgs_message *send)
{
    struct pgs_channel *channel = send->channel;
    const struct pgs_task *task = send->task;
    const size_t bytes = send->offer.bytes;
    const uint64_t origin = task->team->messages.origin | pgs_origin_flag_of(task);
    const bool whole = pgs_goes_whole(channel, bytes) && !task->synchronous;
    char *payload = pgs_channel_reserve(channel, whole ? bytes : 0);
    if (!payload)
        return false;
    if (whole) {
        if (read_data(send, payload, bytes))
            pgs_channel_publish(channel, PGS_PACKET_WHOLE, origin, task->envelope.tag, bytes);
        pgs_message_end(send);
        return true;
    }
    pgs_channel_restart(channel, 1);
    make_offer(send);
    pgs_channel_next_packet(channel)->offer = send->offer;
    pgs_channel_publish(channel, PGS_PACKET_OFFER, origin, task->envelope.tag, 0);
    pgs_transfer_begin(send);
    pgs_line_leave(send);
    if (send->offer.eager && bytes > 0)
        pgs_line_join(send, PGS_LINE_PIECES);
    return true;
}

bool pgs_send_piece(struct pgs_message *send)
{
    size_t bytes = pgs_min(piece_bytes(send->offer.bytes), send->offer.bytes - send->moved);
    char *payload = pgs_channel_reserve(send->channel, bytes);
    if (!payload)
        return false;
    if (PGS_UNLIKELY(!read_data(send, payload, bytes))) {
        pgs_send_withdraw(send);
        pgs_message_end(send);
        return true;
    }
    pgs_channel_publish(send->channel, PGS_PACKET_PIECE, send->offer.token, 0, bytes);
    if (bytes > PGS_PREPARED_AT_ONCE)
        pgs_prepare_after(send->channel, bytes);
    send->moved += bytes;
    if (send->moved == send->offer.bytes)
        await_answer(send);
    return true;
}

void pgs_send_answered(struct pgs_channel *channel, enum pgs_packet_kind answer, uint64_t token)
{
    struct pgs_message *send = pgs_transfer_find(channel, token, true);
    if (!send)
        return;
    send->granted = true;
    if (answer == PGS_PACKET_RETRACTED)
        pgs_task_cancelled(send->task);
    if (answer != PGS_PACKET_GRANT || send->moved == send->offer.bytes) {
        pgs_message_end(send);
    } else if (send->line != PGS_LINE_PIECES) {
        pgs_line_leave(send); /* it is too late to retract */
        pgs_line_join(send, PGS_LINE_PIECES);
    }
}

void pgs_send_cancel(struct pgs_message *send)
{
    if (send->retracts)
        return;
    send->retracts = true;
    if (send->line == PGS_LINE_ENVELOPES) {
        pgs_task_cancelled(send->task);
        pgs_message_end(send);
    } else if (send->line == PGS_LINES) {
        await_answer(send);
    }
}

/* Without the memory for a notice, the receiver finds out when this rank ends. */
bool pgs_send_withdraw(struct pgs_message *send)
{
    const bool was_offered = send->in_transfer;
    pgs_message_detach(send);
    if (was_offered)
        pgs_message_notify(send->channel, PGS_PACKET_WITHDRAW, send->offer.token);
    return !was_offered || !send->offer.address;
}
