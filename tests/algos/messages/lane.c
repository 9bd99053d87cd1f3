#include "tests/algos/messages/lane.h"

#include "tests/algos/messages/complete.h"
#include "tests/support/random.h"

#define UNUSED_TAG 999

/* Receives that are pending together, in the order of their posting. */
struct batch {
    int count;
    struct pattern patterns[MOST_PLANNED];
    struct planned *known[MOST_PLANNED]; /* NULL where senders race */
    struct payload rooms[MOST_PLANNED];
    MPI_Request requests[MOST_PLANNED];
    MPI_Status statuses[MOST_PLANNED];
};

static enum placing draw_placing(struct lane *lane, int bytes)
{
    enum placing placing = random_between(&lane->own, 0, PLACINGS - 1);
    return random_one_in(&lane->own, 3) && (placing != SPACED || bytes < 20000) ? placing : PLAIN;
}

static struct way draw_way(struct lane *lane, enum mode mode, bool may_block)
{
    enum form form = random_between(&lane->own, may_block ? BLOCKING : NONBLOCKING, PERSISTENT);
    return (struct way){form, mode, random_one_in(&lane->own, 3)};
}

static void send_planned(struct lane *lane, const struct planned *message)
{
    bool may_block = message->mode == BUFFERED || (lane->lockstep && message->to != lane->rank);
    struct way way = draw_way(lane, message->mode, may_block);
    struct payload *data = &lane->sent[lane->sends];
    *data = payload_of(message->bytes, draw_placing(lane, message->bytes), message->seed);
    send_start(way, data, message->to, message->tag, lane->comm, &lane->requests[lane->sends]);
    if (way.form == BLOCKING)
        payload_free(data);
    else
        lane->sends++;
}

static struct pattern draw_pattern(struct lane *lane, const struct planned *message)
{
    bool any_source = random_one_in(&lane->own, 2), any_tag = random_one_in(&lane->own, 2);
    return (struct pattern){any_source ? MPI_ANY_SOURCE : message->from, lane->rank,
                            any_tag && lane->any_tag ? MPI_ANY_TAG : message->tag};
}

static void probe_and_receive(struct lane *lane, struct pattern pattern, const struct payload *room,
                              MPI_Status *status)
{
    MPI_Status probed = {0};
    int bytes;
    MPI_Message message = probe_until_found(random_between(&lane->own, 0, PROBES - 1), pattern.from,
                                            pattern.tag, lane->comm, &probed);
    if (message == MPI_MESSAGE_NULL)
        MPI_Recv(BUFFER(*room), probed.MPI_SOURCE, probed.MPI_TAG, lane->comm, status);
    else
        matched_recv(draw_way(lane, STANDARD, true), room, &message, status);
    MPI_Get_count(&probed, MPI_BYTE, &bytes);
    status_check(status, probed.MPI_SOURCE, probed.MPI_TAG, bytes);
}

static void post(struct lane *lane, struct batch *batch, struct pattern pattern)
{
    struct candidates candidates = plan_find(&lane->plan, pattern);
    int i = batch->count++, bytes = candidates.most_bytes + random_between(&lane->own, 0, 1) * 19;
    batch->patterns[i] = pattern;
    batch->known[i] = candidates.one_source ? candidates.earliest : NULL;
    if (batch->known[i])
        batch->known[i]->taken = true;
    batch->rooms[i] = payload_room(bytes, draw_placing(lane, bytes));
    batch->requests[i] = MPI_REQUEST_NULL;
    batch->statuses[i] = status_unset();
    if (random_one_in(&lane->own, 4))
        probe_and_receive(lane, pattern, &batch->rooms[i], &batch->statuses[i]);
    else
        recv_start(draw_way(lane, STANDARD, true), &batch->rooms[i], pattern.from, pattern.tag,
                   lane->comm, &batch->requests[i], &batch->statuses[i]);
}

/* Whichever sender won, the receive must have its earliest message that fits. */
static const struct planned *winner(struct lane *lane, struct pattern pattern, int source)
{
    pattern.from = source;
    struct planned *message = plan_find(&lane->plan, pattern).earliest;
    ck_assert_msg(message && source >= 0, "rank %d sent no further message for the tag %d", source,
                  pattern.tag);
    message->taken = true;
    return message;
}

static void finish_batch(struct lane *lane, struct batch *batch)
{
    MPI_Status statuses[MOST_PLANNED];
    bool pending[MOST_PLANNED];
    int count = batch->count;
    for (int i = 0; i < count; i++)
        pending[i] = batch->requests[i] != MPI_REQUEST_NULL;
    complete(random_between(&lane->own, 0, COMPLETIONS - 1), count, batch->requests, statuses);
    for (int i = 0; i < count; i++) {
        const MPI_Status *status = pending[i] ? &statuses[i] : &batch->statuses[i];
        const struct planned *message =
            batch->known[i] ?: winner(lane, batch->patterns[i], status->MPI_SOURCE);
        test_context("message %td of a plan, with receive %d of %d for source %d and tag %d",
                     message - lane->plan.messages, i, count, batch->patterns[i].from,
                     batch->patterns[i].tag);
        status_check(status, message->from, message->tag, message->bytes);
        payload_consume(&batch->rooms[i], message->bytes, message->seed);
        request_finish(&batch->requests[i], MPI_STATUS_IGNORE);
    }
    batch->count = 0;
}

static void follow_the_list(struct lane *lane)
{
    struct batch batch = {0};
    for (int i = 0; i < lane->plan.count; i++) {
        const struct planned *message = &lane->plan.messages[i];
        if (message->from == lane->rank)
            send_planned(lane, message);
        if (message->to != lane->rank)
            continue;
        struct pattern pattern = draw_pattern(lane, message);
        if (!plan_find(&lane->plan, pattern).one_source)
            pattern.from = message->from;
        post(lane, &batch, pattern);
        if (random_one_in(&lane->own, 3))
            finish_batch(lane, &batch);
    }
    finish_batch(lane, &batch);
}

/* One of the messages that this rank has yet to receive, or NULL. */
static const struct planned *draw_awaited(struct lane *lane)
{
    int count = lane->plan.count, first = random_between(&lane->own, 0, count - 1);
    for (int i = 0; i < count; i++) {
        const struct planned *message = &lane->plan.messages[(first + i) % count];
        if (message->to == lane->rank && !message->taken)
            return message;
    }
    return NULL;
}

/* After a receive for which senders race, only more of the same are sure to find a message. */
static void receive_in_any_order(struct lane *lane)
{
    struct batch batch = {0};
    for (const struct planned *message; (message = draw_awaited(lane));) {
        struct pattern pattern = draw_pattern(lane, message);
        struct candidates candidates = plan_find(&lane->plan, pattern);
        int copies = candidates.one_source ? 1 : random_between(&lane->own, 1, candidates.count);
        while (copies-- > 0)
            post(lane, &batch, pattern);
        if (!candidates.one_source || random_one_in(&lane->own, 4))
            finish_batch(lane, &batch);
    }
    finish_batch(lane, &batch);
}

static void cancel_a_receive(struct lane *lane)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, UNUSED_TAG, lane->comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    ck_assert(cancelled);
}

void lane_start(struct lane *lane)
{
    lane->sends = 0;
    if (lane->lockstep)
        follow_the_list(lane);
    for (int i = 0; !lane->lockstep && i < lane->plan.count; i++)
        if (lane->plan.messages[i].from == lane->rank)
            send_planned(lane, &lane->plan.messages[i]);
}

void lane_finish(struct lane *lane)
{
    if (random_one_in(&lane->own, 5))
        cancel_a_receive(lane);
    receive_in_any_order(lane);
    complete(random_between(&lane->own, 0, COMPLETIONS - 1), lane->sends, lane->requests,
             MPI_STATUSES_IGNORE);
    for (int i = 0; i < lane->sends; i++) {
        request_finish(&lane->requests[i], MPI_STATUS_IGNORE);
        payload_free(&lane->sent[i]);
    }
}
