#include "shim/pg/roll.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/engine/wait.h"
#include "core/host/job.h"

#define SERVE_EVERY_NS 1000000

/* How far one member has come. */
struct standing {
    uint64_t collectives; /* begun */
    uint64_t given_up;    /* the first collective that it will not finish; 0 if there is none */
    uint64_t barriers;    /* monitored ones reached */
    uint64_t closed;
};

enum purpose {
    QUESTION,
    ANSWER,
    ARRIVAL,
    NEWS /* of a failure, or a farewell */
};

/* Every note carries its sender's standing. */
struct note {
    uint64_t group;
    int32_t purpose;
    int32_t from, to; /* ranks of the group */
    int32_t unused;
    struct standing standing;
};

struct outgoing {
    struct note note;
    MPI_Request request;
    struct outgoing *next;
};

struct pgs_roll {
    pg_group *group;
    struct pgs_roll *next;
    bool failed_elsewhere;
    struct {
        struct standing standing;
        bool asked; /* and has not answered yet */
    } members[];
};

/* The lock guards all of this, and every roll. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool serving;
static struct pgs_roll *rolls;
static struct outgoing *outbox;

/* The last words of the groups destroyed most recently, for members that ask afterwards. */
static struct departure {
    uint64_t group;
    struct standing standing;
    bool failed_anywhere;
} departed[256];
static size_t departures;

static struct standing own_standing(const struct pgs_roll *roll)
{
    const pg_group *group = roll->group;
    unsigned condition = pgs_group_condition(group);
    bool closed = condition & PGS_GROUP_CLOSING && !group->pending[PGS_QUEUE_RECEIVES];
    return (struct standing){
        .collectives = group->collectives,
        .given_up = condition & PGS_GROUP_FAILED ? group->given_up : 0,
        .barriers = roll->members[group->team.rank].standing.barriers,
        .closed = closed,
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

static struct departure *find_departure(uint64_t group)
{
    for (size_t i = 0; i < PGS_COUNT_OF(departed); i++)
        if (departed[i].group == group)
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
    if (PMPI(Issend)(&out->note, sizeof note, MPI_BYTE, world_rank, PGS_TAG_ROLL, pgs_job.comm,
                     &out->request) != MPI_SUCCESS) {
        free(out);
        return false;
    }
    out->next = outbox;
    outbox = out;
    return true;
}

static bool tell(const pg_group *group, int rank, enum purpose purpose)
{
    struct note note = {group->id, purpose, group->team.rank, rank, 0, own_standing(group->roll)};
    return post(note, group->world_ranks[rank]);
}

static bool tell_all(const pg_group *group, enum purpose purpose)
{
    bool told = true;
    for (int rank = 0; rank < group->team.facts.size; rank++)
        told &= rank == group->team.rank || tell(group, rank, purpose);
    return told;
}

static void take(const struct note *note, int world_rank)
{
    struct pgs_roll *roll = rolls;
    while (roll && roll->group->id != note->group)
        roll = roll->next;
    if (roll) {
        roll->members[note->from].standing = note->standing;
        roll->failed_elsewhere |= note->standing.given_up != 0;
        if (first_lost(&note->standing) < roll->group->doomed)
            roll->group->doomed = first_lost(&note->standing);
        if (note->purpose == ANSWER)
            roll->members[note->from].asked = false;
    }
    struct departure *gone = roll ? NULL : find_departure(note->group);
    if (gone && note->standing.given_up)
        gone->failed_anywhere = true;
    if (note->purpose == QUESTION) {
        struct standing standing = {.collectives = UINT64_MAX, .closed = true}; /* long gone */
        if (roll || gone)
            standing = roll ? own_standing(roll) : gone->standing;
        post((struct note){note->group, ANSWER, note->to, note->from, 0, standing}, world_rank);
    }
}

static void serve(void)
{
    int found;
    MPI_Status status;
    while (serving &&
           PMPI(Iprobe)(MPI_ANY_SOURCE, PGS_TAG_ROLL, pgs_job.comm, &found, &status) ==
               MPI_SUCCESS &&
           found) {
        struct note note;
        if (PMPI(Recv)(&note, sizeof note, MPI_BYTE, status.MPI_SOURCE, PGS_TAG_ROLL, pgs_job.comm,
                       MPI_STATUS_IGNORE) == MPI_SUCCESS)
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

void pgs_roll_serve(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    serve();
    pthread_mutex_unlock(&lock);
}

void pgs_roll_serve_lazily(void)
{
    static _Atomic int64_t due;
    int64_t now = pgs_now();
    if (now < atomic_load_explicit(&due, memory_order_relaxed))
        return;
    atomic_store_explicit(&due, now + SERVE_EVERY_NS, memory_order_relaxed);
    pgs_roll_serve();
}

void pgs_roll_start(void)
{
    pthread_mutex_lock(&lock);
    serving = true;
    pthread_mutex_unlock(&lock);
}

static bool serve_and_see_all_taken(void)
{
    pthread_mutex_lock(&lock);
    serve();
    bool taken = !outbox;
    pthread_mutex_unlock(&lock);
    return taken;
}

/* Returns when the notes that any rank had sent before its call have been taken. */
static void flush(void)
{
    struct pgs_waiter waiter = {0};
    while (!serve_and_see_all_taken())
        pgs_wait(&waiter);
    MPI_Request barrier;
    int passed = PMPI(Ibarrier)(pgs_job.comm, &barrier) != MPI_SUCCESS;
    while (!passed && PMPI(Test)(&barrier, &passed, MPI_STATUS_IGNORE) == MPI_SUCCESS) {
        pgs_roll_serve();
        pgs_wait(&waiter);
    }
}

void pgs_roll_stop(void)
{
    flush(); /* the questions */
    flush(); /* their answers */
    pthread_mutex_lock(&lock);
    serving = false;
    pthread_mutex_unlock(&lock);
}

bool pgs_roll_join(pg_group *group)
{
    size_t size = (size_t)group->team.facts.size;
    struct pgs_roll *roll = calloc(1, sizeof *roll + size * sizeof roll->members[0]);
    if (!roll)
        return false;
    roll->group = group;
    group->roll = roll;
    pthread_mutex_lock(&lock);
    roll->next = rolls;
    rolls = roll;
    pthread_mutex_unlock(&lock);
    return true;
}

void pgs_roll_leave(pg_group *group)
{
    struct pgs_roll *roll = group->roll;
    if (!roll)
        return;
    pthread_mutex_lock(&lock);
    /* A member that goes on to block in plain MPI could not answer a later question. */
    if (group->team.facts.size <= PGS_ROLL_SMALL && pgs_group_condition(group) & PGS_GROUP_CLOSING)
        tell_all(group, NEWS);
    serve();
    struct pgs_roll **link = &rolls;
    while (*link != roll)
        link = &(*link)->next;
    *link = roll->next;
    struct standing standing = own_standing(roll);
    departed[departures++ % PGS_COUNT_OF(departed)] =
        (struct departure){group->id, standing, standing.given_up || roll->failed_elsewhere};
    group->roll = NULL;
    pthread_mutex_unlock(&lock);
    free(roll);
}

static void ask(pg_group *group, int rank)
{
    if (!group->roll->members[rank].asked)
        group->roll->members[rank].asked = tell(group, rank, QUESTION);
}

/* The roll may be gone: one thread can wait for work while another destroys its group. */
static bool is_absent(const pg_group *group, int rank, uint64_t collective)
{
    return group->roll && rank != group->team.rank &&
           group->roll->members[rank].standing.collectives < collective;
}

void pgs_roll_ask(pg_group *group, uint64_t collective)
{
    pthread_mutex_lock(&lock);
    for (int rank = 0; rank < group->team.facts.size; rank++)
        if (is_absent(group, rank, collective))
            ask(group, rank);
    pthread_mutex_unlock(&lock);
}

void pgs_roll_list_absent(pg_group *group, uint64_t collective, struct pgs_rank_list *absent)
{
    pthread_mutex_lock(&lock);
    serve();
    for (int rank = 0; rank < group->team.facts.size; rank++)
        if (is_absent(group, rank, collective))
            pgs_rank_list_add(absent, rank);
    pthread_mutex_unlock(&lock);
}

void pgs_roll_ask_closed(pg_group *group, struct pgs_rank_list *open)
{
    pthread_mutex_lock(&lock);
    serve();
    for (int rank = 0; rank < group->team.facts.size; rank++)
        if (rank != group->team.rank && !group->roll->members[rank].standing.closed) {
            ask(group, rank);
            pgs_rank_list_add(open, rank);
        }
    pthread_mutex_unlock(&lock);
}

void pgs_roll_tell_failure(pg_group *group)
{
    pthread_mutex_lock(&lock);
    tell_all(group, NEWS);
    pthread_mutex_unlock(&lock);
}

void pgs_roll_list_lost(pg_group *group, uint64_t collective, struct pgs_rank_list *lost)
{
    pthread_mutex_lock(&lock);
    for (int rank = 0; rank < group->team.facts.size; rank++)
        if (first_lost(&group->roll->members[rank].standing) <= collective)
            pgs_rank_list_add(lost, rank);
    pthread_mutex_unlock(&lock);
}

bool pgs_roll_failed_anywhere(uint64_t group)
{
    pthread_mutex_lock(&lock);
    serve();
    const struct departure *gone = find_departure(group);
    bool failed = gone && gone->failed_anywhere;
    pthread_mutex_unlock(&lock);
    return failed;
}

pg_status pgs_roll_arrive(struct pgs_caller caller, pg_group *group)
{
    pthread_mutex_lock(&lock);
    group->roll->members[group->team.rank].standing.barriers++;
    bool told = tell_all(group, ARRIVAL);
    pthread_mutex_unlock(&lock);
    return told ? PG_OK : PGS_PG_FAIL(PG_ERR_HOST, caller, "cannot send to the other members");
}

bool pgs_roll_has_arrived(pg_group *group, int rank)
{
    pthread_mutex_lock(&lock);
    bool arrived = group->roll->members[rank].standing.barriers >=
                   group->roll->members[group->team.rank].standing.barriers;
    pthread_mutex_unlock(&lock);
    return arrived;
}

bool pgs_roll_arrival_delivered(pg_group *group)
{
    pthread_mutex_lock(&lock);
    const struct outgoing *out = outbox;
    while (out && (out->note.group != group->id || out->note.purpose != ARRIVAL))
        out = out->next;
    pthread_mutex_unlock(&lock);
    return !out;
}
