#include "algos/messages/rounds.h"

#include "algos/messages/receive.h"
#include "algos/messages/send.h"
#include "core/engine/queue.h"

size_t pgs_scheduled;

/* Only the first round may set `sole_receiver`, which is read without the lock. */
static int last_long_receiver;

static void begin_send(struct pgs_task *task, int peer, const struct pgs_buffer *block, bool copies)
{
    struct pgs_request *whole = pgs_request_of(task);
    if (pgs_send_whole(task->team->messages.channels[peer],
                       task->team->messages.origin | PGS_PART_ORIGIN, whole->tag, block))
        return;
    struct pgs_task *part = pgs_part_new(whole, PGS_SEND, block, peer);
    if (!part)
        return;
    part->on_copies = copies;
    if (pgs_block_bytes(block, 0) > PGS_EAGER_BYTES)
        last_long_receiver = peer;
    pgs_send_start(part);
}

void pgs_round_send(struct pgs_task *task, int peer, const struct pgs_buffer *block)
{
    begin_send(task, peer, block, false);
}

void pgs_round_send_copy(struct pgs_task *task, int peer, const struct pgs_buffer *block)
{
    begin_send(task, peer, block, true);
}

/* The rank that comes last, for which all others wait, finds their messages in its rings. */
static bool receive_at_once(struct pgs_task *task, int peer, const struct pgs_buffer *block,
                            struct pgs_pipe *pipe)
{
    struct pgs_channel *channel = task->team->messages.channels[peer];
    const uint64_t origin = pgs_origin_of(task->team, peer) | PGS_PART_ORIGIN;
    uint32_t stamp = 0;
    const struct pgs_packet *packet =
        channel->in_is_open ? pgs_comes_first(channel, origin, pgs_request_of(task)->tag, &stamp)
                            : NULL;
    if (!packet || !pgs_may_take_whole(channel, stamp, block))
        return false;
    const char *payload = pgs_channel_payload(channel, packet, stamp);
    if (pipe) {
        pipe->write(pipe, payload, pgs_stamp_bytes(stamp));
        pipe->close(pipe, &task->error);
    } else {
        pgs_channel_unload(channel, block, payload, pgs_stamp_bytes(stamp));
    }
    task->envelope.bytes += pgs_stamp_bytes(stamp);
    pgs_channel_consume(channel, packet, stamp);
    if (pgs_stamp_bytes(stamp) <= PGS_INLINE_BYTES)
        pgs_channel_reclaim(channel, 0);
    return true;
}

void pgs_round_receive_through(struct pgs_task *task, int peer, const struct pgs_buffer *block,
                               struct pgs_pipe *pipe)
{
    if (receive_at_once(task, peer, block, pipe))
        return;
    struct pgs_task *part = pgs_part_new(pgs_request_of(task), PGS_RECEIVE, block, peer);
    if (!part)
        return;
    part->pipe = pipe;
    pgs_receive_start(part, NULL);
}

static void set_scheduled(size_t count)
{
    pgs_scheduled = count;
    atomic_store_explicit(&pgs_channels.own->has_schedules, count > 0, memory_order_relaxed);
}

/* Meanwhile the request counts as a part of itself, or one that ends at once would make it due. */
static void take_step(struct pgs_request *request, enum pgs_step (*step)(struct pgs_task *task))
{
    request->parts++;
    request->in_last_round = step(&request->task) == PGS_STEP_DONE;
    request->parts--;
}

static void finish(struct pgs_request *request)
{
    struct pgs_task *task = &request->task;
    if (task->algorithm->abandon)
        task->algorithm->abandon(task);
    if (task->pipe)
        task->pipe->close(task->pipe, &task->error);
    task->envelope = (struct pgs_envelope){MPI_ANY_SOURCE, MPI_ANY_TAG, 0};
    set_scheduled(pgs_scheduled - 1);
    pgs_task_finish(task);
}

static void resume(struct pgs_request *request)
{
    while (request->parts == 0 && !request->in_last_round && !request->task.error.code)
        take_step(request, request->task.algorithm->step);
    if (request->parts == 0)
        finish(request);
}

void pgs_rounds_start(struct pgs_request *request)
{
    set_scheduled(pgs_scheduled + 1);
    request->parts = 0;
    request->task.envelope.bytes = 0;
    last_long_receiver = -1;
    take_step(request, request->task.algorithm->start);
    request->sole_receiver = request->parts == 1 ? last_long_receiver : -1;
    resume(request);
}

bool pgs_rounds_resume(void)
{
    bool moved = false;
    for (struct pgs_request *request; (request = pgs_next_due_whole()); moved = true)
        resume(request);
    return moved;
}
