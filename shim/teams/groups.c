#include "shim/teams/groups.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "algos/messages/transport.h"
#include "core/engine/hook.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "shim/teams/retired.h"
#include "shim/teams/set_up.h"

/* How long a closing group waits before it asks the others, between questions, and for the messages
 * that were under way when the last of them closed. */
#define PATIENCE (50 * PGS_MILLISECOND)

/* The host goes on with a collective that was given up, and cannot tell whether it has come to a
 * stop. So it gets the time to move the buffers at 100 MB/s. */
#define NANOSECONDS_PER_LENT_BYTE 10

struct pg_group *_Atomic pgs_world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pg_group *groups;

static void enrol(struct pg_group *group)
{
    pthread_mutex_lock(&lock);
    group->next = groups;
    groups = group;
    pthread_mutex_unlock(&lock);
}

/* Returns false if the group is not in the list. Never reads such a group. */
static bool strike_off(const struct pg_group *group)
{
    pthread_mutex_lock(&lock);
    struct pg_group **link = &groups;
    while (*link && *link != group)
        link = &(*link)->next;
    bool found = *link;
    if (found)
        *link = group->next;
    pthread_mutex_unlock(&lock);
    return found;
}

/* Creations that run at once must differ in their tag, so it mixes all that tells them apart. The
 * program's own tag is added last: two that are close never collide. */
static int creation_tag(const struct pgs_membership *members)
{
    const unsigned tags = PGS_TAG_TEAM_FIRST - PGS_TAG_GROUP_FIRST;
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = members->parent ? members->parent->control.id * odd : 0;
    for (int i = 0; i < members->count; i++)
        hash = (hash + (uint64_t)members->world_ranks[i]) * odd;
    return PGS_TAG_GROUP_FIRST + (int)(((hash >> 32) + (unsigned)members->tag) % tags);
}

/* On the hidden communicator, never the parent's: a host may send tagged messages for this, which a
 * pending receive for any tag would swallow. */
bool pgs_comm_make(const struct pgs_membership *members, MPI_Comm *comm, struct pgs_error *error)
{
    MPI_Group group;
    if (!pgs_host_ok(PMPI(Group_incl)(pgs_job.group, members->count, members->world_ranks, &group),
                     "MPI_Group_incl", error))
        return false;
    int code =
        PGS_POLITELY(PMPI(Comm_create_group)(pgs_job.comm, group, creation_tag(members), comm));
    PMPI(Group_free)(&group);
    return pgs_host_ok(code, "MPI_Comm_create_group", error);
}

/* Collective: everything that an asynchronous request could not wait for later. */
static bool meet(struct pg_group *group, const char *name, struct pgs_error *error)
{
    static atomic_uint made;
    struct pgs_team *team = &group->team;
    struct pgs_control *control = &group->control;
    PMPI(Comm_set_errhandler)(team->comm, MPI_ERRORS_RETURN);
    control->id = (uint64_t)pgs_job.rank << 32 | ++made;
    if (!pgs_host_ok(PGS_POLITELY(PMPI(Bcast)(&control->id, 1, MPI_UINT64_T, 0, team->comm)),
                     "MPI_Bcast", error))
        return false;
    if (name)
        snprintf(control->name, sizeof control->name, "%s", name);
    else
        snprintf(control->name, sizeof control->name, "group %u.%u", (unsigned)(control->id >> 32),
                 (unsigned)control->id);
    PMPI(Comm_set_name)(team->comm, control->name);

    /* No member gets past the vote, and sends a note, before all can take one. Not an
     * MPI_Allreduce: Intel MPI aborts once some 450 live communicators have had one. */
    if (!pgs_team_all_agree(team, pgs_control_join(team))) {
        pgs_control_leave(team);
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "a member is out of memory");
    }
    team->facts.threaded = pgs_team_all_agree(team, pgs_progress_thread_has(PGS_DUTY_REQUESTS));
    pgs_team_set_up(team);
    pgs_messages_join(team);
    return true;
}

struct pg_group *pgs_group_make(const struct pgs_membership *members, const char *name,
                                struct pgs_error *error)
{
    size_t ranks_bytes = (size_t)members->count * sizeof(int);
    struct pg_group *group = calloc(1, sizeof *group + ranks_bytes);
    MPI_Comm comm;
    if (!group)
        pgs_fail(error, PGS_ERR_NO_MEMORY, "out of memory");
    if (!group || !pgs_comm_make(members, &comm, error)) {
        free(group);
        return NULL;
    }
    int rank = 0;
    PMPI(Comm_rank)(comm, &rank);
    pgs_team_init(&group->team, comm, rank, members->count);
    group->team.control = &group->control;
    group->team.receive_cache = &group->receive_cache;
    group->control.world_ranks = memcpy(group->world_ranks, members->world_ranks, ranks_bytes);
    if (!meet(group, name, error)) {
        PMPI(Comm_free)(&comm);
        free(group);
        return NULL;
    }
    enrol(group);
    return group;
}

static enum pgs_step poll_settled(void *context)
{
    const struct pgs_team *team = context;
    unsigned condition = pgs_team_condition(team);
    bool busy = condition & PGS_TEAM_LENT && !(condition & PGS_TEAM_DESERTED);
    for (int kind = 0; kind < PGS_REQUEST_KINDS; kind++)
        busy |= team->queues[kind].pending > 0;
    /* A callback that destroys a group must not wait for itself. */
    busy |= team->callbacks > 0 && !pgs_in_callback();
    /* Asked again, because a request lends its buffers as it ends. */
    return busy || condition != pgs_team_condition(team) ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

static bool settle(struct pg_group *group, int64_t limit, struct pgs_error *error)
{
    struct pgs_team *team = &group->team;
    int64_t began = pgs_now(), all_closed_at = 0;
    for (int64_t waited = 0; !pgs_wait(poll_settled, team, PATIENCE + waited / 8);) {
        struct pgs_rank_list open = {0};
        pgs_control_ask_closed(team, &open);
        bool deserted = pgs_team_condition(team) & PGS_TEAM_DESERTED;
        const int64_t now = pgs_now();
        if (all_closed_at &&
            now - all_closed_at >= (int64_t)team->lent_bytes * NANOSECONDS_PER_LENT_BYTE)
            atomic_fetch_or(&team->condition, PGS_TEAM_DESERTED);
        if (!all_closed_at && open.count == 0)
            all_closed_at = now;
        /* However short the limit, the others get the time to answer. */
        waited = now - began;
        if (waited - 3 * PATIENCE >= limit && (!all_closed_at || deserted))
            return pgs_fail(error, PGS_ERR_TIMEOUT,
                            "after %g s, pending work still borrows its buffers and waits for %s; "
                            "the group still exists",
                            group->timeout, pgs_rank_list_text(&open));
    }
    return true;
}

static void dismantle(struct pg_group *group)
{
    pgs_receive_cache_free(&group->receive_cache);
    pgs_messages_leave(&group->team);
    pgs_control_leave(&group->team);
    pgs_team_tear_down(&group->team);
    pgs_retire(group->team.comm, group->control.id);
    pgs_team_release(&group->team);
}

bool pgs_group_destroy(struct pg_group *group, struct pgs_error *error)
{
    if (!strike_off(group))
        return pgs_fail(error, PGS_ERR_INVALID, "the group has been destroyed already");
    pgs_team_mark(&group->team, PGS_TEAM_CLOSING);
    bool settled = settle(group, group->limit, error);
    if (settled)
        dismantle(group);
    else
        enrol(group);
    return settled;
}

void pgs_groups_destroy(void)
{
    pthread_mutex_lock(&lock);
    struct pg_group *all = groups;
    groups = NULL;
    pthread_mutex_unlock(&lock);

    /* All close first, because the ranks may hold their groups in different orders. */
    for (struct pg_group *group = all; group; group = group->next)
        pgs_team_mark(&group->team, PGS_TEAM_CLOSING);
    for (struct pg_group *group = all; group; group = group->next)
        settle(group, PGS_FOREVER, NULL);
    pgs_world = NULL;
    while (all) {
        struct pg_group *next = all->next;
        dismantle(all);
        all = next;
    }
}

/* Ends when the notes that any rank had sent before it began have been taken. */
static enum pgs_step flush_notes(void *context)
{
    MPI_Request *barrier = context;
    int passed = 0;
    bool all_taken = pgs_control_serve();
    if (*barrier == MPI_REQUEST_NULL)
        passed = all_taken && PMPI(Ibarrier)(pgs_job.comm, barrier) != MPI_SUCCESS;
    else if (PMPI(Test)(barrier, &passed, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        passed = true;
    return passed ? PGS_STEP_DONE : PGS_STEP_IDLE;
}

void pgs_groups_stop(void)
{
    if (!pgs_control_is_open())
        return;
    pgs_wait(flush_notes, &(MPI_Request){MPI_REQUEST_NULL}, PGS_FOREVER); /* the questions */
    pgs_wait(flush_notes, &(MPI_Request){MPI_REQUEST_NULL}, PGS_FOREVER); /* their answers */
    pgs_control_set_open(false);
    pgs_retired_free_all();
}
