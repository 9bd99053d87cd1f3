#include "algos/messages/inspect.h"

#include <errno.h>
#include <stdio.h>

#include "algos/messages/progress.h"
#include "algos/messages/receive.h"
#include "algos/messages/rounds.h"
#include "core/engine/hook.h"
#include "core/engine/lock.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "core/host/job.h"
#include "core/machine/process.h"

#define LIVENESS_PERIOD (100 * PGS_MILLISECOND)

/* A peer gets this long before its progress thread is woken, and then twice as long each time.
 * Without a hook in the host it needs that thread often; when crowded it may just lack a CPU. */
#define FIRST_DELAY PGS_MILLISECOND
#define FIRST_DELAY_UNHOOKED (50 * PGS_MICROSECOND)
#define FIRST_DELAY_CROWDED (10 * PGS_MILLISECOND)
#define LONGEST_DELAY (20 * PGS_MILLISECOND)

#define TIME_TO_WAKE (200 * PGS_MICROSECOND)

static int64_t first_delay(void)
{
    return pgs_job.crowded   ? FIRST_DELAY_CROWDED
           : pgs_hook_kind() ? FIRST_DELAY
                             : FIRST_DELAY_UNHOOKED;
}

/* A peer that is in a collective too may have to pass on what a third rank has sent it. */
static bool may_share_a_schedule(const struct pgs_channel *channel)
{
    return pgs_scheduled > 0 && channel->index != pgs_channels.own_index &&
           channel->inbox->has_schedules;
}

/* Returns whether it woke the peer's progress thread. */
static bool wake_if_needed(struct pgs_channel *channel, int64_t now)
{
    const bool depends = (channel->busy || channel->transfers > 0) && channel->out_is_open;
    const uint32_t taken = depends ? (uint32_t)channel->out->taken : channel->sent.packets;
    const uint64_t progress = (uint64_t)taken << 32 | channel->arrived;
    bool wakes = false;
    if (taken == channel->sent.packets && !(channel->in_is_open && channel->in->stalled) &&
        !(depends && channel->held_back) && !may_share_a_schedule(channel)) {
        channel->wake_at = 0;
    } else if (!channel->wake_at || progress != channel->seen_progress) {
        channel->wake_delay = first_delay();
        channel->wake_at = now + channel->wake_delay;
    } else if (now >= channel->wake_at) {
        wakes = true;
        pgs_progress_thread_wake(&channel->inbox->rest);
        if (channel->wake_delay < LONGEST_DELAY)
            channel->wake_delay *= 2;
        channel->wake_at = now + channel->wake_delay;
    }
    channel->seen_progress = progress;
    return wakes;
}

static bool has_unread(const struct pgs_channel *channel)
{
    return channel->in_is_open ? pgs_channel_peek(channel) != NULL
                               : pgs_channels.own->knocks[channel->index / 64] != 0;
}

/* A peer counts as active until all that it has sent has been taken in. */
static enum pgs_peer_state state_of(struct pgs_channel *channel)
{
    int64_t now = pgs_now();
    if (channel->state < PGS_PEER_ENDED && now - channel->state_known_at >= LIVENESS_PERIOD / 2) {
        channel->state_known_at = now;
        const int programs_errno = errno;
        bool died = channel->sees_pid && pgs_process_has_died(channel->inbox->pid);
        errno = programs_errno;
        channel->state = channel->inbox->state;
        if (died && channel->state != PGS_PEER_ENDED)
            channel->state = PGS_PEER_DEAD;
    }
    return has_unread(channel) ? PGS_PEER_ACTIVE : channel->state;
}

/* One that only waits in MPI_Finalize for its own receives has ended as a source. */
static enum pgs_peer_state state_as_source(struct pgs_channel *channel)
{
    const enum pgs_peer_state state = state_of(channel);
    const bool is_through = channel->inbox->finalizing &&
                            !(channel->in_is_open && channel->in->stalled) && !has_unread(channel);
    return state < PGS_PEER_ENDED && is_through ? PGS_PEER_ENDED : state;
}

bool pgs_receive_may_yet_end(struct pgs_task *task)
{
    const int source = task->envelope.peer;
    if (pgs_message_of(task)->in_transfer)
        return true;
    for (int rank = 0; rank < task->team->facts.size; rank++)
        if ((source == rank || source == MPI_ANY_SOURCE) &&
            state_as_source(task->team->messages.channels[rank]) < PGS_PEER_ENDED)
            return true;
    return false;
}

/* For any source: the worst state of the other members once all have gone. */
static enum pgs_peer_state state_of_source(const struct pgs_team *team, int source)
{
    if (source != MPI_ANY_SOURCE)
        return state_as_source(team->messages.channels[source]);
    enum pgs_peer_state worst = PGS_PEER_ENDED;
    for (int rank = 0; rank < team->facts.size; rank++) {
        struct pgs_channel *channel = team->messages.channels[rank];
        enum pgs_peer_state state = state_as_source(channel);
        if (rank == team->rank ? channel->busy || has_unread(channel) : state < PGS_PEER_ENDED)
            return PGS_PEER_ACTIVE;
        if (state == PGS_PEER_DEAD)
            worst = state;
    }
    return worst;
}

static bool blame(int rank, enum pgs_peer_state state, const char *deed, struct pgs_error *error)
{
    char who[32] = "every other rank";
    if (rank != MPI_ANY_SOURCE)
        snprintf(who, sizeof who, "rank %d", rank);
    return pgs_fail(error, PGS_ERR_PEER, "%s has %s without %s the message", who,
                    state != PGS_PEER_DEAD   ? "finalized"
                    : rank == MPI_ANY_SOURCE ? "died or finalized"
                                             : "died",
                    deed);
}

static bool needs_match(const struct pgs_message *send)
{
    return send->task->synchronous || (send->in_transfer && send->offer.synchronous);
}

/* A host may have buffered a standard send that nobody receives, so that one succeeds. */
static void judge_send(struct pgs_message *send, bool insists)
{
    struct pgs_task *task = send->task;
    const enum pgs_peer_state state = state_of(send->channel);
    if (state == PGS_PEER_ACTIVE)
        return;
    if (state >= PGS_PEER_ENDED && send->retracts)
        pgs_task_cancelled(task);
    else if (state == PGS_PEER_DEAD || (state == PGS_PEER_ENDED && needs_match(send) && insists))
        blame(task->envelope.peer, state, "receiving", &task->error);
    else if (needs_match(send) && pgs_channels.own->state == PGS_PEER_ACTIVE)
        return;
    pgs_message_end(send);
}

static void judge_receive(struct pgs_message *receive, bool insists)
{
    struct pgs_task *task = receive->task;
    const enum pgs_peer_state state = receive->in_transfer || task->is_part
                                          ? state_of(receive->channel)
                                          : state_of_source(task->team, task->envelope.peer);
    if (state < PGS_PEER_ENDED || (state == PGS_PEER_ENDED && receive->posted && !insists))
        return;
    if (receive->posted)
        pgs_receive_unpost(receive);
    if (!receive->in_transfer || receive->moved < receive->offer.bytes)
        blame(task->envelope.peer, state, "sending", &task->error);
    pgs_message_end(receive);
}

static void judge(struct pgs_task *task, bool insists)
{
    struct pgs_message *message = pgs_message_of(task);
    if (message->kind == PGS_MESSAGE_SEND)
        judge_send(message, insists);
    else
        judge_receive(message, insists);
}

bool pgs_messages_may_come(const struct pgs_team *team, int source, struct pgs_error *error)
{
    pgs_lock();
    const enum pgs_peer_state state = state_of_source(team, source);
    const bool may_come =
        state < PGS_PEER_ENDED ||
        (state == PGS_PEER_ENDED && source == MPI_ANY_SOURCE && pgs_job_has_other_callers());
    pgs_unlock();
    return may_come || blame(source, state, "sending", error);
}

struct visitor {
    void (*visit)(struct pgs_task *task, void *context);
    void *context;
};

static void visit_link(struct pgs_link *link, void *context)
{
    const struct visitor *visitor = context;
    struct pgs_task *task = ((struct pgs_message *)link)->task;
    if (task)
        visitor->visit(task, visitor->context);
}

void pgs_messages_visit(void (*visit)(struct pgs_task *task, void *context), void *context)
{
    struct visitor visitor = {visit, context};
    pgs_table_visit(&pgs_posted, visit_link, &visitor);
    pgs_table_visit(&pgs_transfers, visit_link, &visitor);
    for (struct pgs_channel *channel = pgs_channels.busy; channel; channel = channel->next_busy)
        for (struct pgs_message *send = channel->lines[PGS_LINE_ENVELOPES].first, *next; send;
             send = next) {
            next = send->next;
            visit(send->task, context);
        }
}

/* Whether it is unmatched, and no other rank can change that any more. */
static bool is_hopeless(struct pgs_task *task)
{
    const struct pgs_message *message = pgs_message_of(task);
    if (message->kind == PGS_MESSAGE_SEND)
        return needs_match(message) && state_of(message->channel) >= PGS_PEER_ENDED;
    return message->posted && state_of_source(task->team, task->envelope.peer) >= PGS_PEER_ENDED;
}

struct verdict {
    size_t hopeless;
    bool has_wildcard;
};

static void count_if_hopeless(struct pgs_task *task, void *context)
{
    struct verdict *verdict = context;
    if (task->marked && is_hopeless(task)) {
        verdict->hopeless++;
        verdict->has_wildcard |= task->envelope.peer == MPI_ANY_SOURCE;
    }
}

/* They may be any tasks, in any state. The marks tell which of them are pending messages. */
void pgs_messages_insist(const struct pgs_any_of *any_of)
{
    struct verdict verdict = {0};
    size_t marked = 0;
    pgs_lock();
    for (size_t i = 0; i < any_of->count; i++) {
        struct pgs_task *task = any_of->at(any_of->array, i);
        if (task && !task->marked) {
            task->marked = true;
            marked++;
        }
    }
    pgs_messages_visit(count_if_hopeless, &verdict);
    const bool fails =
        verdict.hopeless == marked && !(verdict.has_wildcard && pgs_job_has_other_callers());
    for (size_t i = 0; i < any_of->count; i++) {
        struct pgs_task *task = any_of->at(any_of->array, i);
        if (task && task->marked) {
            task->marked = false;
            if (fails)
                judge(task, true);
        }
    }
    pgs_unlock();
}

/* Nobody cancels a part, nor a group's message because its peer has ended. But a rank may serve its
 * own any-source receive, unless it is blocked in that and has no other thread. */
static bool needs_no_wait_to_fail(struct pgs_task *task)
{
    if (task->is_part || !task->team->control)
        return task->is_part;
    return task->envelope.peer != MPI_ANY_SOURCE ||
           (!pgs_request_of(task)->background && is_hopeless(task) && !pgs_job_has_other_callers());
}

static void judge_unasked(struct pgs_task *task, void *unused)
{
    (void)unused;
    judge(task, needs_no_wait_to_fail(task));
}

/* Returns whether it woke a peer. */
static bool inspect(int64_t now)
{
    static _Atomic int64_t due;
    static int64_t liveness_due;
    if (now < atomic_load_explicit(&due, memory_order_relaxed))
        return false;
    bool woke = false;
    atomic_store_explicit(&due, now + first_delay() / 2, memory_order_relaxed);
    pgs_lock();
    pgs_channels_find_lost_knocks();
    for (int index = 0; index < pgs_channels.count; index++)
        woke |= wake_if_needed(&pgs_channels.all[index], now);
    if (now >= liveness_due) {
        pgs_messages_visit(judge_unasked, NULL);
        liveness_due = pgs_now() + LIVENESS_PERIOD; /* the visit itself may take longer */
    }
    pgs_unlock();
    pgs_arrivals_age(now, true);
    return woke;
}

void pgs_messages_inspect(int64_t now)
{
    inspect(now);
}

/* The peer's thread stops at a full ring, long before this rank's next test would empty it. */
void pgs_messages_inspect_and_follow(void)
{
    if (inspect(pgs_now()) && !pgs_job.crowded)
        pgs_messages_follow(TIME_TO_WAKE);
}
