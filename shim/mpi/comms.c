#include "shim/mpi/comms.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/settings/settings.h"
#include "shim/mpi/call.h"
#include "shim/route/router.h"

struct pgs_mpi_comm *_Atomic pgs_mpi_comm_cache[1 << PGS_COMM_CACHE_BITS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_mpi_comm *made, *spare;
static int keyval;
static bool tracking;

/* The host deletes attributes one by one and does not expect new ones meanwhile. */
static PGS_THREAD_LOCAL MPI_Comm dying;

static struct pgs_mpi_comm *_Atomic *cache_line_of(MPI_Comm comm)
{
    return &pgs_mpi_comm_cache[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
}

static void retire(struct pgs_mpi_comm *record)
{
    if (!record->handle)
        return;
    record->handle = 0;
    pgs_router_tear_down(&record->team);
    pthread_mutex_lock(&lock);
    record->next_spare = spare;
    spare = record;
    pthread_mutex_unlock(&lock);
}

static int delete_attribute(MPI_Comm comm, int key, void *record, void *extra)
{
    (void)comm;
    (void)key;
    (void)extra;
    retire(record);
    return MPI_SUCCESS;
}

static struct pgs_mpi_comm *take_record(void)
{
    pthread_mutex_lock(&lock);
    struct pgs_mpi_comm *record = spare;
    if (record) {
        spare = record->next_spare;
    } else if ((record = calloc(1, sizeof *record))) {
        record->next_made = made;
        made = record;
    }
    pthread_mutex_unlock(&lock);
    return record;
}

static int adopt(MPI_Comm comm, struct pgs_mpi_comm **adopted)
{
    struct pgs_mpi_comm *record = take_record();
    if (!record) {
        /* Going to the host alone would leave this rank's count of calls behind its peers'. */
        struct pgs_error error;
        pgs_fail(&error, PGS_ERR_NO_MEMORY, "there is no memory to track the communicator");
        return pgs_mpi_raise("a collective", comm, &error);
    }
    int rank = 0;
    int size = 0;
    int is_inter = 0;
    PMPI(Comm_rank)(comm, &rank);
    PMPI(Comm_size)(comm, &size);
    PMPI(Comm_test_inter)(comm, &is_inter);
    pgs_team_init(&record->team, comm, rank, is_inter ? 0 : size);
    record->handle = (uintptr_t)comm;
    int code = PMPI(Comm_set_attr)(comm, keyval, record);
    if (code != MPI_SUCCESS)
        retire(record);
    *adopted = record;
    return code;
}

int pgs_mpi_team(MPI_Comm comm, struct pgs_team **team, const char **reason)
{
    *team = pgs_mpi_cached_team(comm);
    if (*team)
        return MPI_SUCCESS;
    *reason = !tracking ? "PGSHIM_DISABLE" : "communicator being freed";
    if (!tracking || comm == dying || comm == MPI_COMM_NULL)
        return MPI_SUCCESS;

    struct pgs_mpi_comm *record = NULL;
    int found = 0;
    int code = PMPI(Comm_get_attr)(comm, keyval, &record, &found);
    if (code == MPI_SUCCESS && !found)
        code = adopt(comm, &record);
    if (code != MPI_SUCCESS || !record || record->handle != (uintptr_t)comm)
        return code;
    *reason = "intercommunicator";
    if (record->team.facts.size > 0) {
        atomic_store_explicit(cache_line_of(comm), record, memory_order_release);
        *team = &record->team;
    }
    return MPI_SUCCESS;
}

void pgs_mpi_comm_created(MPI_Comm comm)
{
    struct pgs_team *team = NULL;
    const char *reason = NULL;
    if (pgs_settings.timeout > 0 && pgs_mpi_team(comm, &team, &reason) == MPI_SUCCESS && team)
        pgs_router_set_up(team);
}

MPI_Comm pgs_mpi_comm_free_begin(MPI_Comm comm)
{
    MPI_Comm outer = dying;
    dying = comm;
    atomic_store_explicit(cache_line_of(comm), NULL, memory_order_relaxed);
    return outer;
}

void pgs_mpi_comm_free_end(MPI_Comm outer)
{
    dying = outer;
}

void pgs_mpi_comms_start(void)
{
    tracking = !pgs_settings.disable &&
               PMPI(Comm_create_keyval)(pgs_copy_no_attribute, delete_attribute, &keyval, NULL) ==
                   MPI_SUCCESS;
}

/* The attributes outlive this, and find their records retired. */
void pgs_mpi_comms_stop(void)
{
    if (!tracking)
        return;
    tracking = false;
    for (struct pgs_mpi_comm *record = made; record; record = record->next_made)
        retire(record);
    PMPI(Comm_free_keyval)(&keyval);
}
