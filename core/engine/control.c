#include "core/engine/control.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/host/job.h"

/* In a team up to this size, a note to every member is cheap. */
#define SMALL_TEAM 64

/* How far one member has come. */
struct standing {
    uint64_t collectives; /* begun */
    uint64_t given_up;    /* the first collective that it will not finish; 0 if there is none */
    uint64_t barriers;    /* monitored ones reached */
    uint64_t closed;
    uint64_t left_barrier; /* the monitored one that it has given up, or 0 */
};

enum purpose {
    QUESTION,
    ANSWER,
    ARRIVAL,
    NEWS /* of a failure, or a farewell */
};

/* Every note carries its sender's standing. */
struct note {
    uint64_t id;
    int32_t purpose;
    int32_t from, to; /* ranks of the team */
    int32_t unused;
    struct standing standing;
};

struct outgoing {
    struct note note;
    MPI_Request request;
    struct outgoing *next;
};

struct pgs_member_view {
    struct standing standing;
    bool asked; /* and has not answered yet */
};

/* The lock guards all of this, and the private members of every struct pgs_control. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool serving;
static struct pgs_control *joined;
static struct outgoing *outbox;

/* The last words of the teams that left most recently, for members that ask afterwards. */
static struct departure {
    uint64_t id;
    struct standing standing;
    bool failed_anywhere;
} departed[256];
static size_t departures;

static struct standing own_standing(const struct pgs_team *team)
{
    unsigned condition = pgs_team_condition(team);
    return (struct standing){
        .collectives = team->queues[PGS_COLLECTIVE].issued,
        .given_up = team->control->given_up,
        .barriers = team->control->members[team->rank].standing.barriers,
        .left_barrier = team->control->members[team->rank].standing.left_barrier,
        .closed = condition & PGS_TEAM_CLOSING && !team->queues[PGS_RECEIVE].pending,
    };
}

/* The first collective in which it is no use to wait for the member, or UINT64_MAX. */
static uint64_t first_lost(const struct standing *standing)
{
    if (standing->given_up)
        return standing->given_up;
    return standing->closed && standing->collectives < UINT64_MAX ? standing->collectives + 1
                                                                  : UINT64_MAX;
}

static struct departure *find_departure(uint64_t id)
{
    for (size_t i = 0; i < PGS_COUNT_OF(departed); i++)
        if (departed[i].id == id)
            return &departed[i];
    return NULL;
}

/* Synchronous, so that an empty outbox proves that every note was taken. */
static bool post(struct note note, int world_rank)
{
    struct outgoing *out = malloc(sizeof *out);
    if (!out)
        return false;
    out->note = note;
    if (PMPI(Issend)(&out->note, sizeof note, MPI_BYTE, world_rank, PGS_TAG_CONTROL, pgs_job.comm,
                     &out->request) != MPI_SUCCESS) {
        free(out);
        return false;
    }
    out->next = outbox;
    outbox = out;
    return true;
}

static bool tell(const struct pgs_team *team, int rank, enum purpose purpose)
{
    struct note note = {team->control->id, purpose, team->rank, rank, 0, own_standing(team)};
    return post(note, team->control->world_ranks[rank]);
}

static bool tell_all(const struct pgs_team *team, enum purpose purpose)
{
    bool told = true;
    for (int rank = 0; rank < team->facts.size; rank++)
        told &= rank == team->rank || tell(team, rank, purpose);
    return told;
}

static void take(const struct note *note, int world_rank)
{
    struct pgs_control *control = joined;
    while (control && control->id != note->id)
        control = control->next;
    if (control) {
        control->members[note->from].standing = note->standing;
        control->failed_elsewhere |= note->standing.given_up != 0;
        if (first_lost(&note->standing) < control->doomed)
            control->doomed = first_lost(&note->standing);
        if (note->purpose == ANSWER)
            control->members[note->from].asked = false;
    }
    struct departure *gone = control ? NULL : find_departure(note->id);
    if (gone && note->standing.given_up)
        gone->failed_anywhere = true;
    if (note->purpose == QUESTION) {
        struct standing standing = {.collectives = UINT64_MAX, .closed = true}; /* long gone */
        if (control || gone)
            standing = control ? own_standing(control->team) : gone->standing;
        post((struct note){note->id, ANSWER, note->to, note->from, 0, standing}, world_rank);
    }
}

static void serve(void)
{
    int found;
    MPI_Status status;
    while (serving &&
           PMPI(Iprobe)(MPI_ANY_SOURCE, PGS_TAG_CONTROL, pgs_job.comm, &found, &status) ==
               MPI_SUCCESS &&
           found) {
        struct note note;
        if (PMPI(Recv)(&note, sizeof note, MPI_BYTE, status.MPI_SOURCE, PGS_TAG_CONTROL,
                       pgs_job.comm, MPI_STATUS_IGNORE) == MPI_SUCCESS)
            take(&note, status.MPI_SOURCE);
    }
    for (struct outgoing **link = &outbox; *link;) {
        struct outgoing *out = *link;
        int sent;
        if (PMPI(Test)(&out->request, &sent, MPI_STATUS_IGNORE) != MPI_SUCCESS || sent) {
            *link = out->next;
            free(out);
        } else {
            link = &out->next;
        }
    }
}

bool pgs_control_serve(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return false;
    serve();
    bool all_taken = !outbox;
    pthread_mutex_unlock(&lock);
    return all_taken;
}

void pgs_control_serve_when_due(int64_t now)
{
    static _Atomic int64_t due;
    if (!serving || now < atomic_load_explicit(&due, memory_order_relaxed))
        return;
    atomic_store_explicit(&due, now + PGS_MILLISECOND, memory_order_relaxed);
    pgs_control_serve();
}

void pgs_control_set_open(bool open)
{
    serving = open;
}

bool pgs_control_is_open(void)
{
    return serving;
}

bool pgs_control_join(struct pgs_team *team)
{
    struct pgs_control *control = team->control;
    control->team = team;
    control->doomed = UINT64_MAX;
    control->members = calloc((size_t)team->facts.size, sizeof *control->members);
    if (!control->members)
        return false;
    pthread_mutex_lock(&lock);
    control->next = joined;
    joined = control;
    pthread_mutex_unlock(&lock);
    return true;
}

void pgs_control_leave(struct pgs_team *team)
{
    struct pgs_control *control = team->control;
    if (!control->members)
        return;
    pthread_mutex_lock(&lock);
    /* A member that goes on to block in plain MPI could not answer a later question. */
    if (team->facts.size <= SMALL_TEAM && pgs_team_condition(team) & PGS_TEAM_CLOSING)
        tell_all(team, NEWS);
    serve();
    struct pgs_control **link = &joined;
    while (*link != control)
        link = &(*link)->next;
    *link = control->next;
    departed[departures++ % PGS_COUNT_OF(departed)] = (struct departure){
        control->id, own_standing(team), control->given_up || control->failed_elsewhere};
    free(control->members);
    control->members = NULL;
    pthread_mutex_unlock(&lock);
}

void pgs_control_fail(struct pgs_team *team, uint64_t collective, const char *reason)
{
    pthread_mutex_lock(&lock);
    if (!(pgs_team_condition(team) & PGS_TEAM_FAILED)) {
        snprintf(team->control->failure, sizeof team->control->failure, "%s", reason);
        team->control->given_up = collective;
        pgs_team_mark(team, PGS_TEAM_FAILED);
        tell_all(team, NEWS);
    }
    pthread_mutex_unlock(&lock);
}

bool pgs_control_may_finish(struct pgs_team *team, uint64_t collective, struct pgs_error *error)
{
    if (!team->control || collective < team->control->doomed)
        return true;
    struct pgs_rank_list lost = {0};
    pthread_mutex_lock(&lock);
    for (int rank = 0; rank < team->facts.size; rank++)
        if (first_lost(&team->control->members[rank].standing) <= collective)
            pgs_rank_list_add(&lost, rank);
    pthread_mutex_unlock(&lock);
    return pgs_fail(error, PGS_ERR_PEER, "%s gave up or destroyed the group before this call",
                    pgs_rank_list_text(&lost));
}

static void ask(struct pgs_team *team, int rank)
{
    struct pgs_member_view *member = &team->control->members[rank];
    if (!member->asked)
        member->asked = tell(team, rank, QUESTION);
}

/* The team may have left: one thread can wait for a request while another destroys its team. */
static bool is_absent(const struct pgs_team *team, int rank, uint64_t collective)
{
    const struct pgs_member_view *members = team->control->members;
    return members && rank != team->rank && members[rank].standing.collectives < collective;
}

void pgs_control_ask_absent(struct pgs_team *team, uint64_t collective, int64_t limit)
{
    /* A short wait is often one of many, and in a large team every question costs. */
    if (!team->control ||
        limit < (team->facts.size <= SMALL_TEAM ? 10 * PGS_MILLISECOND : PGS_SECOND))
        return;
    pthread_mutex_lock(&lock);
    for (int rank = 0; rank < team->facts.size; rank++)
        if (is_absent(team, rank, collective))
            ask(team, rank);
    pthread_mutex_unlock(&lock);
}

void pgs_control_list_absent(struct pgs_team *team, uint64_t collective,
                             struct pgs_rank_list *absent)
{
    pthread_mutex_lock(&lock);
    serve();
    for (int rank = 0; rank < team->facts.size; rank++)
        if (is_absent(team, rank, collective))
            pgs_rank_list_add(absent, rank);
    pthread_mutex_unlock(&lock);
}

void pgs_control_ask_closed(struct pgs_team *team, struct pgs_rank_list *open)
{
    pthread_mutex_lock(&lock);
    serve();
    for (int rank = 0; rank < team->facts.size; rank++)
        if (rank != team->rank && !team->control->members[rank].standing.closed) {
            ask(team, rank);
            pgs_rank_list_add(open, rank);
        }
    pthread_mutex_unlock(&lock);
}

bool pgs_control_failed_anywhere(uint64_t id)
{
    pthread_mutex_lock(&lock);
    serve();
    const struct departure *gone = find_departure(id);
    bool failed = gone && gone->failed_anywhere;
    pthread_mutex_unlock(&lock);
    return failed;
}

bool pgs_control_arrive(struct pgs_team *team)
{
    pthread_mutex_lock(&lock);
    team->control->members[team->rank].standing.barriers++;
    bool told = tell_all(team, ARRIVAL);
    pthread_mutex_unlock(&lock);
    return told;
}

bool pgs_control_list_late(struct pgs_team *team, struct pgs_rank_list *late, int *ranks)
{
    const struct pgs_member_view *members = team->control->members;
    pthread_mutex_lock(&lock);
    serve();
    for (int rank = 0; rank < team->facts.size; rank++) {
        if (members[rank].standing.barriers >= members[team->rank].standing.barriers)
            continue;
        if (ranks)
            ranks[late->count] = rank;
        pgs_rank_list_add(late, rank);
    }
    const struct outgoing *out = outbox;
    while (out && (out->note.id != team->control->id || out->note.purpose != ARRIVAL))
        out = out->next;
    pthread_mutex_unlock(&lock);
    return !out;
}

void pgs_control_list_lost(struct pgs_team *team, struct pgs_rank_list *lost)
{
    const struct pgs_member_view *members = team->control->members;
    pthread_mutex_lock(&lock);
    serve();
    const uint64_t barrier = members[team->rank].standing.barriers;
    for (int rank = 0; rank < team->facts.size; rank++) {
        const struct standing *standing = &members[rank].standing;
        if (standing->barriers < barrier ? standing->given_up || standing->closed
                                         : standing->left_barrier == barrier)
            pgs_rank_list_add(lost, rank);
    }
    pthread_mutex_unlock(&lock);
}

void pgs_control_leave_barrier(struct pgs_team *team, const char *reason)
{
    struct standing *own = &team->control->members[team->rank].standing;
    pthread_mutex_lock(&lock);
    own->left_barrier = own->barriers;
    pthread_mutex_unlock(&lock);
    pgs_control_fail(team, pgs_team_unfinished(team), reason);
}
