/* Starting and stopping the native door, and what may be asked before. */
#include <stdlib.h>

#include "core/engine/handshake.h"
#include "core/engine/queue.h"
#include "core/host/job.h"
#include "shim/loader/idle.h"
#include "shim/pg/group.h"
#include "shim/runtime.h"

/* The lock guards the others. It is not held while MPI ends, since the program's callbacks run
 * there. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;
static bool owns_mpi;

const char *pg_version(void)
{
    return PACKAGE_VERSION;
}

const char *pg_host_version(void)
{
    struct pgs_error error;
    if (pgs_host_load(&error))
        return pgs_host.version;
    pgs_pg_pass_on((struct pgs_caller){__func__, NULL}, &error);
    return NULL;
}

pg_mpi_state pg_host_state(void)
{
    struct pgs_error error;
    int started = 0;
    int ended = 0;
    if (pgs_host_load(&error)) {
        PMPI(Initialized)(&started);
        PMPI(Finalized)(&ended);
    }
    if (ended)
        return PG_MPI_ENDED;
    return started ? PG_MPI_RUNNING : PG_MPI_NOT_STARTED;
}

bool pg_is_initialized(void)
{
    return pgs_world != NULL;
}

uint64_t pg_report_count(const char *call, const char *path, const char *detail)
{
    return pgs_report_count(call, path, detail);
}

bool pg_report_is_due(void)
{
    return pgs_report_is_due();
}

static pg_status make_world(struct pgs_caller caller)
{
    int *ranks = malloc((size_t)pgs_job.size * sizeof *ranks);
    if (!ranks)
        return PGS_PG_NO_MEMORY(caller);
    for (int rank = 0; rank < pgs_job.size; rank++)
        ranks[rank] = rank;
    pg_group_options options = PG_GROUP_OPTIONS_INIT;
    options.name = "world";
    pg_group *world = NULL;
    pg_status status = pgs_pg_make_group(caller, ranks, pgs_job.size, &options, &world);
    free(ranks);
    pgs_world = world;
    return status;
}

static pg_status open_door(struct pgs_caller caller)
{
    struct pgs_error error;
    if (!pgs_host_load(&error))
        return pgs_pg_pass_on(caller, &error);
    pg_mpi_state state = pg_host_state();
    if (state == PG_MPI_ENDED)
        return PGS_PG_FAIL(PG_ERR_STATE, caller, "MPI has ended, and cannot start a second time");
    if (state == PG_MPI_NOT_STARTED) {
        int provided;
        pgs_runtime_before_init();
        int code = NEXT(Init_thread)(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        if (!pgs_host_ok(code, "MPI_Init_thread", &error))
            return pgs_pg_pass_on(caller, &error);
        owns_mpi = true;
        pgs_handshake_role = PGS_HANDSHAKE_ANSWER;
    }
    if (!pgs_runtime_start(state == PG_MPI_NOT_STARTED, &error) ||
        !pgs_runtime_start_groups(&error))
        return pgs_pg_pass_on(caller, &error);
    if (owns_mpi && pgs_job.size == 1)
        pgs_idle_if_cut_off();
    return make_world(caller);
}

/* Releases the lock. If MPI ends, the groups go inside MPI_Finalize, as when the program calls it.
 */
static int close_door(void)
{
    bool ends_mpi = owns_mpi && pg_host_state() == PG_MPI_RUNNING;
    owns_mpi = false;
    if (!ends_mpi && pgs_running)
        pgs_runtime_stop_groups();
    pthread_mutex_unlock(&lock);
    if (!ends_mpi)
        return MPI_SUCCESS;
    pgs_runtime_before_finalize();
    return NEXT(Finalize)();
}

pg_status pg_init(void)
{
    pthread_mutex_lock(&lock);
    pg_status status = pgs_world ? PG_OK : open_door((struct pgs_caller){__func__, NULL});
    if (status != PG_OK) {
        close_door();
        return status;
    }
    users++;
    pthread_mutex_unlock(&lock);
    return PG_OK;
}

pg_status pg_finalize(void)
{
    struct pgs_caller caller = {__func__, NULL};
    if (pgs_in_callback())
        return PGS_PG_FAIL(PG_ERR_STATE, caller, "called from a callback");
    pthread_mutex_lock(&lock);
    unsigned before = users;
    users -= before > 0;
    if (before == 1)
        return close_door() == MPI_SUCCESS
                   ? PG_OK
                   : PGS_PG_FAIL(PG_ERR_HOST, caller, "MPI_Finalize failed");
    pthread_mutex_unlock(&lock);
    return before > 0 ? PG_OK : PGS_PG_FAIL(PG_ERR_STATE, caller, "called more often than pg_init");
}
