#include "algos/messages/transport.h"

#include <limits.h>
#include <stdlib.h>

#include "algos/messages/arrival.h"
#include "algos/messages/explain.h"
#include "algos/messages/inspect.h"
#include "algos/messages/progress.h"
#include "algos/messages/spares.h"
#include "core/engine/hook.h"
#include "core/engine/lock.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "core/engine/transport.h"
#include "core/engine/wait.h"
#include "core/host/job.h"

/* Pending messages, among which the report still looks for the parts of a collective. */
#define MOST_SEARCHED 1024

static const char *host_reason = "point-to-point";

static bool poll(void)
{
    return pgs_messages_poll();
}

static void unpark_if_of(struct pgs_task *task, void *team)
{
    if (task->team == team)
        pgs_task_unpark(task);
}

static void unpark(const struct pgs_team *team)
{
    pgs_lock();
    pgs_messages_visit(unpark_if_of, (void *)team);
    pgs_unlock();
}

int pgs_messages_world_rank(const struct pgs_team *team, int peer)
{
    if (peer == MPI_ANY_SOURCE && team->facts.size == 2)
        peer = !team->rank;
    return peer < 0 ? -1 : team->messages.channels[peer]->world_rank;
}

/* A long message that has its grant waits only for the copying. */
static void add_peer_if_missing(struct pgs_task *task, struct pgs_rank_list *missing)
{
    const struct pgs_message *message = pgs_message_of(task);
    if (message->kind == PGS_MESSAGE_RECEIVE
            ? message->posted
            : message->line == PGS_LINE_ENVELOPES ||
                  (message->in_transfer && (!message->granted || message->offer.eager)))
        pgs_rank_list_add(missing, pgs_messages_world_rank(task->team, task->envelope.peer));
}

struct search {
    const struct pgs_request *whole;
    bool only_absent;
    struct pgs_rank_list *missing;
};

static void add_if_part_of(struct pgs_task *task, void *context)
{
    const struct search *search = context;
    if (task->is_part && pgs_request_of(task)->whole == search->whole &&
        !(search->only_absent &&
          task->team->messages.channels[task->envelope.peer]->inbox->has_schedules))
        add_peer_if_missing(task, search->missing);
}

static void list_missing(struct pgs_task *task, bool only_absent, struct pgs_rank_list *missing)
{
    const struct pgs_request *request = pgs_request_of(task);
    pgs_lock();
    if (request->kind != PGS_COLLECTIVE)
        add_peer_if_missing(task, missing);
    else if (pgs_posted.count + pgs_transfers.count <= MOST_SEARCHED)
        pgs_messages_visit(add_if_part_of, &(struct search){request, only_absent, missing});
    pgs_unlock();
}

/* Another thread may destroy the team of a task that has ended. */
static void explain(struct pgs_task *task, FILE *text)
{
    pgs_lock();
    if (!task->finished && !pgs_request_has_ended(pgs_request_of(task)))
        pgs_messages_explain(text, task->team);
    pgs_unlock();
}

static const struct pgs_transport transport = {
    poll,   pgs_messages_inspect, pgs_messages_insist,     pgs_messages_help,
    unpark, list_missing,         pgs_messages_show_needs, explain};

static void end_if_matched(struct pgs_task *task, void *unused)
{
    (void)unused;
    if (pgs_message_of(task)->posted)
        return;
    pgs_fail(&task->error, PGS_ERR_INVALID, "MPI has ended");
    pgs_message_end(pgs_message_of(task));
}

static void close_down(void)
{
    pgs_progress_thread_drop(PGS_DUTY_TRANSPORT);
    pgs_progress_thread_sleep_on(NULL);
    pgs_transport = NULL;
    pgs_lock();
    pgs_messages_visit(end_if_matched, NULL);
    pgs_arrivals_drop_all();
    pgs_spares_drop_all();
    pgs_unprepared = NULL;
    pgs_unlock();
    pgs_channels_close();
}

static const char *open_up(void)
{
    struct pgs_error error;
    const char *reason = pgs_channels_open();
    if (reason)
        return reason;
    pgs_progress_thread_sleep_on(&pgs_channels.own->rest);
    if (pgs_job_first_rank_with(!pgs_progress_thread_add(PGS_DUTY_TRANSPORT, &error)) != INT_MAX) {
        close_down();
        return "no progress thread";
    }
    pgs_transport = &transport;
    return NULL;
}

void pgs_messages_start(const char *objection)
{
    struct pgs_blocked blocked = {0};
    pgs_blocked_enter(&blocked);
    host_reason = objection ? objection : open_up();
    pgs_blocked_leave(&blocked);
    if (!host_reason)
        pgs_hook_install();
}

const char *pgs_messages_host_reason(void)
{
    return host_reason;
}

static void note_if_send(struct pgs_task *task, void *found)
{
    *(bool *)found |= pgs_message_of(task)->kind == PGS_MESSAGE_SEND;
}

static enum pgs_step poll_flushed(void *unused)
{
    (void)unused;
    if (pgs_messages_poll())
        return PGS_STEP_MOVED;
    bool pending = false;
    pgs_lock();
    pgs_messages_visit(note_if_send, &pending);
    for (struct pgs_channel *channel = pgs_channels.busy; channel; channel = channel->next_busy)
        pending |= channel->inbox->state == PGS_PEER_ACTIVE && channel->state == PGS_PEER_ACTIVE;
    pgs_unlock();
    return pending ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

static void note_if_freed_receive(struct pgs_task *task, void *found)
{
    *(bool *)found |= pgs_message_of(task)->kind == PGS_MESSAGE_RECEIVE &&
                      pgs_request_of(task)->forsaken && pgs_receive_may_yet_end(task);
}

/* A program may free a receive and leave the rest to MPI_Finalize. */
static enum pgs_step poll_freed_receives(void *unused)
{
    (void)unused;
    if (pgs_messages_poll())
        return PGS_STEP_MOVED;
    bool pending = false;
    pgs_lock();
    pgs_messages_visit(note_if_freed_receive, &pending);
    pgs_unlock();
    return pending ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

struct freed {
    const struct pgs_team *team;
    bool pending;
};

/* A send that works on a copy has left its buffer. */
static void note_if_freed(struct pgs_task *task, void *context)
{
    struct freed *freed = context;
    freed->pending |= task->team == freed->team && !task->is_part &&
                      pgs_request_of(task)->forsaken && !pgs_message_of(task)->owns_data;
}

static enum pgs_step poll_freed(void *team)
{
    struct freed freed = {team, false};
    const bool moved = pgs_messages_poll();
    pgs_lock();
    pgs_messages_visit(note_if_freed, &freed);
    pgs_unlock();
    return !freed.pending ? PGS_STEP_DONE : moved ? PGS_STEP_MOVED : PGS_STEP_IDLE;
}

void pgs_messages_await_freed(struct pgs_team *team, int64_t limit)
{
    pgs_wait(poll_freed, team, limit);
}

void pgs_messages_flush(void)
{
    if (host_reason)
        return;
    pgs_channels.own->finalizing = true;
    pgs_wait(poll_freed_receives, NULL, PGS_FOREVER);
    pgs_channels.own->state = PGS_PEER_CLOSING;
    pgs_wait(poll_flushed, NULL, PGS_FOREVER);
    pgs_channels.own->state = PGS_PEER_ENDED;
}

void pgs_messages_stop(void)
{
    if (!host_reason)
        close_down();
    host_reason = "point-to-point";
}

/* Fills channels[size] for the members of a communicator, or says why not. */
static const char *find_channels(const struct pgs_team *team, struct pgs_channel **channels)
{
    int ranks[PGS_MOST_CHANNELS];
    int world_ranks[PGS_MOST_CHANNELS];
    const int size = team->facts.size;
    const char *reason = NULL;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    MPI_Group group;
    PMPI(Comm_group)(team->comm, &group);
    PMPI(Group_translate_ranks)(group, size, ranks, pgs_job.group, world_ranks);
    PMPI(Group_free)(&group);
    for (int rank = 0; rank < size; rank++) {
        if (world_ranks[rank] == MPI_UNDEFINED)
            return "reaches outside WORLD";
        struct pgs_channel *channel = pgs_channel_to(world_ranks[rank]);
        if (!channel)
            reason = "spans several nodes";
        else if (channels)
            channels[rank] = channel;
    }
    return reason;
}

/* Every member proposes an id, or 0 if it cannot take part, and the first member's is taken. */
static uint64_t agree_on_id(const struct pgs_team *team, bool ready)
{
    static _Atomic uint64_t proposed;
    uint64_t ids[PGS_MOST_CHANNELS];
    const uint64_t mine = ++proposed * PGS_MOST_CHANNELS + (uint64_t)pgs_channels.own_index;
    ids[team->rank] = ready ? mine : 0;
    if (PGS_POLITELY(PMPI(Allgather)(MPI_IN_PLACE, 0, MPI_BYTE, ids, sizeof *ids, MPI_BYTE,
                                     team->comm)) != MPI_SUCCESS)
        pgs_job_abort("rank %d cannot agree on who carries a communicator's messages",
                      pgs_job.rank);
    for (int rank = 0; rank < team->facts.size; rank++)
        if (!ids[rank])
            return 0;
    return ids[0];
}

static const char *join(struct pgs_team *team)
{
    if (host_reason)
        return host_reason;
    if (team->facts.size == 1)
        return "one rank";
    if (team->facts.size > pgs_channels.count)
        return team->facts.size > pgs_job.size ? "reaches outside WORLD" : "spans several nodes";
    struct pgs_channel **channels = calloc((size_t)team->facts.size, sizeof(struct pgs_channel *));
    const char *reason = find_channels(team, channels);
    uint64_t id = reason ? 0 : agree_on_id(team, channels != NULL);
    if (!id) {
        free((void *)channels);
        return reason ? reason : "no memory";
    }
    team->messages.channels = channels;
    team->messages.origin = id << PGS_RANK_BITS | (uint64_t)team->rank;
    return NULL;
}

void pgs_messages_join(struct pgs_team *team)
{
    team->messages.host_reason = join(team);
}

void pgs_messages_leave(struct pgs_team *team)
{
    if (!team->messages.channels)
        return;
    pgs_lock();
    pgs_arrivals_drop(team->messages.origin);
    pgs_arrivals_drop(team->messages.origin | PGS_PART_ORIGIN);
    pgs_unlock();
    free((void *)team->messages.channels);
    free(team->messages.neighbors);
    team->messages.channels = NULL;
    team->messages.neighbors = NULL;
}
