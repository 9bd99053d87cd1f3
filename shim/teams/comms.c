#include "shim/teams/comms.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "algos/messages/transport.h"
#include "core/engine/lock.h"
#include "core/host/job.h"
#include "core/report/comms.h"
#include "core/settings/settings.h"
#include "shim/teams/set_up.h"

struct pgs_comm_record *_Atomic pgs_comm_cache[1 << PGS_COMM_CACHE_BITS];
struct pgs_comm_record *_Atomic pgs_carriers[1 << PGS_COMM_CACHE_BITS];

bool pgs_comms_are_tracked;

/* Whether a new communicator does without a warm-up. A timeout needs that too, since it names the
 * missing ranks from shared memory. */
static bool sets_up_at_once;
static const char *messages_objection;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_comm_record *made, *spare;
static int keyval;

/* The host deletes attributes one by one and does not expect new ones meanwhile. */
static PGS_THREAD_LOCAL MPI_Comm dying;
static _Thread_local struct pgs_comm_record *departing; /* retired meanwhile, innermost first */

/* In place of their handles, which the host may give to another thread before its free returns. */
#define DEPARTING UINTPTR_MAX

static struct pgs_comm_record *_Atomic *cache_line_of(MPI_Comm comm)
{
    return &pgs_comm_cache[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
}

struct pgs_team *pgs_comm_find_carrier(MPI_Comm comm)
{
    for (struct pgs_comm_record *own = departing; own; own = own->next_spare)
        if (own->team.comm == comm)
            return &own->team;
    pgs_lock();
    struct pgs_comm_record *record = *pgs_carrier_chain(comm);
    while (record && record->carried != (uintptr_t)comm)
        record = record->next_carrier;
    pgs_unlock();
    return record ? &record->team : NULL;
}

static void start_carrying(struct pgs_comm_record *record)
{
    pgs_lock();
    record->next_carrier = *pgs_carrier_chain(record->team.comm);
    record->carried = record->handle;
    *pgs_carrier_chain(record->team.comm) = record;
    pgs_unlock();
}

static void stop_carrying(struct pgs_comm_record *record)
{
    pgs_lock();
    struct pgs_comm_record *before = *pgs_carrier_chain(record->team.comm);
    if (before == record)
        *pgs_carrier_chain(record->team.comm) = record->next_carrier;
    while (before != record && before->next_carrier != record)
        before = before->next_carrier;
    if (before != record)
        before->next_carrier = record->next_carrier;
    record->carried = 0;
    pgs_unlock();
}

/* A request may outlive its communicator, and keeps the record from being used again. */
static bool leave_if_unused(struct pgs_comm_record *record)
{
    pgs_lock();
    bool unused = record->team.messages.handles == 0;
    pgs_unlock();
    if (unused)
        pgs_messages_leave(&record->team);
    return unused;
}

static void put_aside(struct pgs_comm_record *record)
{
    if (record->carried)
        stop_carrying(record);
    record->team.comm = MPI_COMM_NULL;
    leave_if_unused(record);
    pthread_mutex_lock(&lock);
    record->next_spare = spare;
    spare = record;
    pthread_mutex_unlock(&lock);
}

/* For the errors of requests that outlive it. */
static void note_error_handler(struct pgs_team *team)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI(Comm_get_errhandler)(team->comm, &handler);
    team->messages.returned_errors = handler == MPI_ERRORS_RETURN;
    PMPI(Errhandler_free)(&handler);
}

/* The callbacks of the program's other attributes may still send, until the host has freed it. */
static void retire(struct pgs_comm_record *record)
{
    if (!record->handle)
        return;
    record->handle = 0;
    pgs_team_tear_down(&record->team);
    if (record->carried && record->team.comm == dying) {
        note_error_handler(&record->team);
        record->carried = DEPARTING;
        record->next_spare = departing;
        departing = record;
    } else {
        put_aside(record);
    }
}

/* For callbacks that run while their communicator is not `dying`: after its free has returned, or
 * inside another's. A list of handles would not do, since nothing tells when one gets a new owner.
 */
static const char name_of_freed[] = " (being freed)";

static bool is_named_as_freed(MPI_Comm comm, char name[MPI_MAX_OBJECT_NAME])
{
    int length = 0;
    name[0] = '\0';
    PMPI(Comm_get_name)(comm, name, &length);
    return strstr(name, name_of_freed);
}

static void name_as_freed(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME], longer[MPI_MAX_OBJECT_NAME];
    if (is_named_as_freed(comm, name))
        return;
    snprintf(longer, sizeof longer, "%.*s%s", (int)(sizeof longer - sizeof name_of_freed), name,
             name_of_freed);
    PMPI(Comm_set_name)(comm, longer);
}

static int delete_attribute(MPI_Comm comm, int key, void *record, void *extra)
{
    (void)key;
    (void)extra;
    if (pgs_comms_are_tracked && comm != dying && ((struct pgs_comm_record *)record)->freed)
        name_as_freed(comm);
    retire(record);
    return MPI_SUCCESS;
}

static struct pgs_comm_record *take_record(void)
{
    pthread_mutex_lock(&lock);
    struct pgs_comm_record **link = &spare;
    while (*link && !leave_if_unused(*link))
        link = &(*link)->next_spare;
    struct pgs_comm_record *record = *link;
    if (record) {
        *link = record->next_spare;
    } else if ((record = calloc(1, sizeof *record))) {
        record->next_made = made;
        made = record;
    }
    pthread_mutex_unlock(&lock);
    return record;
}

/* The host has given its own errors to the handler. */
static bool host_accepts(int code, struct pgs_error *error)
{
    if (pgs_host_ok(code, "looking at the communicator", error))
        return true;
    error->raised = true;
    return false;
}

/* What a team has for its size: 0 for an intercommunicator. */
static int team_size_of(MPI_Comm comm)
{
    int size = 0;
    int is_inter = 0;
    PMPI(Comm_size)(comm, &size);
    PMPI(Comm_test_inter)(comm, &is_inter);
    return is_inter ? 0 : size;
}

static bool adopt(MPI_Comm comm, struct pgs_comm_record **adopted, struct pgs_error *error)
{
    struct pgs_comm_record *record = take_record();
    /* Going to the host alone would leave this rank's count of calls behind its peers'. */
    if (!record)
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "there is no memory to track the communicator");
    int rank = 0;
    PMPI(Comm_rank)(comm, &rank);
    pgs_team_init(&record->team, comm, rank, team_size_of(comm));
    record->freed = record->seen_made = false;
    record->handle = (uintptr_t)comm;
    int code = PMPI(Comm_set_attr)(comm, keyval, record);
    if (code != MPI_SUCCESS)
        retire(record);
    *adopted = record;
    return host_accepts(code, error);
}

bool pgs_comm_team(MPI_Comm comm, struct pgs_team **team, const char **reason,
                   struct pgs_error *error)
{
    *team = pgs_comm_cached_team(comm);
    if (*team)
        return true;
    *reason = !pgs_comms_are_tracked ? "PGSHIM_DISABLE" : "communicator being freed";
    if (!pgs_comms_are_tracked || comm == dying || comm == MPI_COMM_NULL)
        return true;

    struct pgs_comm_record *record = NULL;
    int found = 0;
    char name[MPI_MAX_OBJECT_NAME];
    if (!host_accepts(PMPI(Comm_get_attr)(comm, keyval, &record, &found), error) ||
        (!found && !is_named_as_freed(comm, name) && !adopt(comm, &record, error)))
        return false;
    if (!record || record->handle != (uintptr_t)comm || record->freed)
        return true;
    *reason = "intercommunicator";
    if (record->team.facts.size > 0) {
        atomic_store_explicit(cache_line_of(comm), record, memory_order_release);
        *team = &record->team;
    }
    return true;
}

/* The peers may wait for this rank, so a failure gets a second try and then ends the job. */
static struct pgs_comm_record *record_as_made(MPI_Comm comm)
{
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    struct pgs_error error;
    for (int tries = 1; !pgs_comm_team(comm, &team, &reason, &error); tries++)
        if (tries == 2)
            pgs_job_abort("rank %d cannot take part in setting up a communicator: %s", pgs_job.rank,
                          error.text);
    if (!team)
        return NULL;
    struct pgs_comm_record *record =
        (struct pgs_comm_record *)((char *)team - offsetof(struct pgs_comm_record, team));
    record->seen_made = true;
    return record;
}

void pgs_comm_created(MPI_Comm comm)
{
    struct pgs_comm_record *record = record_as_made(comm);
    if (!record)
        return;
    struct pgs_team *team = &record->team;
    if (comm == MPI_COMM_WORLD || pgs_job.timeout != PGS_FOREVER)
        pgs_team_set_up(team);
    else if (sets_up_at_once)
        pgs_team_set_up_if_wanted(team);
    if (!messages_objection)
        pgs_messages_join(team);
    if (team->messages.channels)
        start_carrying(record);
}

/* It makes no record: a collective may be doing that on another thread. */
const char *pgs_comm_why_not_carried(MPI_Comm comm)
{
    struct pgs_comm_record *record = pgs_comm_cached_record(comm);
    int found = 0;
    if (messages_objection || !pgs_comms_are_tracked)
        return messages_objection;
    if (!record && PMPI(Comm_get_attr)(comm, keyval, &record, &found) == MPI_SUCCESS && found &&
        !record->freed && record->team.facts.size > 0)
        atomic_store_explicit(cache_line_of(comm), record, memory_order_release);
    const struct pgs_team *team = record ? &record->team : NULL;
    if (team && team->messages.channels)
        return NULL;
    const int size = team ? team->facts.size : team_size_of(comm);
    if (size <= 1)
        return size == 0 ? "intercommunicator" : "one rank";
    return team && team->messages.host_reason ? team->messages.host_reason
                                              : "communicator not made by a blocking call";
}

/* One that has no record gets one, whose attribute then tells when the callbacks begin. */
static struct pgs_comm_freeing look_before_freeing(MPI_Comm comm)
{
    struct pgs_comm_freeing freeing = {.outer = dying};
    struct pgs_comm_record *record = NULL;
    struct pgs_error error;
    int found = -1; /* the code does not tell: see PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS */
    if (!pgs_comms_are_tracked)
        return freeing;
    freeing.code = PMPI(Comm_get_attr)(comm, keyval, &record, &found);
    freeing.refused = found < 0 || freeing.code != MPI_SUCCESS;
    if (!freeing.refused && (found || adopt(comm, &record, &error)) &&
        record->handle == (uintptr_t)comm)
        freeing.record = record;
    return freeing;
}

/* MPICH runs the callbacks only when its last request on the communicator has gone, which may be
 * inside this call on one rank and after it on another. */
struct pgs_comm_freeing pgs_comm_free_begin(MPI_Comm comm)
{
    const struct pgs_comm_freeing freeing = look_before_freeing(comm);
    if (freeing.refused)
        return freeing;
    if (freeing.record)
        freeing.record->freed = true;
    if (dying && pgs_comms_are_tracked)
        name_as_freed(dying);
    dying = comm;
    atomic_store_explicit(cache_line_of(comm), NULL, memory_order_relaxed);
    return freeing;
}

void pgs_comm_free_end(struct pgs_comm_freeing freeing, bool succeeded)
{
    if (freeing.record && !succeeded)
        freeing.record->freed = false;
    struct pgs_comm_record *record = departing;
    if (record && record->team.comm == dying) {
        departing = record->next_spare;
        put_aside(record);
    }
    dying = freeing.outer;
    pgs_report_forget_comms();
}

void pgs_comms_start(const char *objection)
{
    pgs_comms_are_tracked =
        !pgs_settings.disable && PMPI(Comm_create_keyval)(pgs_copy_no_attribute, delete_attribute,
                                                          &keyval, NULL) == MPI_SUCCESS;
    sets_up_at_once =
        pgs_settings.warmup == 0 || pgs_settings.reproducible || pgs_job.timeout != PGS_FOREVER;
    messages_objection = objection;
    pgs_comm_created(MPI_COMM_WORLD);
    /* Now, since its callbacks in MPI_Finalize are too late to set an attribute. */
    record_as_made(MPI_COMM_SELF);
}

/* The attributes outlive this, and find their records retired. */
void pgs_comms_stop(void)
{
    if (!pgs_comms_are_tracked)
        return;
    pgs_comms_are_tracked = false;
    for (struct pgs_comm_record *record = made; record; record = record->next_made)
        retire(record);
    PMPI(Comm_free_keyval)(&keyval);
}
