/* Starting and stopping the native door, and what may be asked before. */
#include <stdlib.h>

#include "core/engine/handshake.h"
#include "core/engine/hook.h"
#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/settings/settings.h"
#include "shim/pg/host_ops.h"
#include "shim/pg/point_to_point.h"
#include "shim/pg/retired.h"
#include "shim/pg/roll.h"
#include "shim/pg/thread.h"
#include "shim/pg/work.h"
#include "shim/runtime.h"

/* The lock guards the others, through pg_init and pg_finalize. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;
static bool owns_mpi;
static bool attached; /* to the engine, until MPI ends */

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

/* The thread stops first: inside MPI_Finalize, MPICH 4.0 does not keep two threads apart. */
static void close_door(void)
{
    pgs_thread_stop();
    if (pgs_world)
        pgs_groups_destroy();
}

/* MPI is ending, through pg_finalize or behind its back. */
static void detach(void)
{
    close_door();
    pgs_roll_stop();
    pgs_retired_free_all();
    pgs_host_ops_free();
}

static bool attach(struct pgs_error *error)
{
    if (attached)
        return true;
    if (!pgs_runtime_start(error) || !pgs_host_ops_create(error))
        return false;
    attached = true;
    pgs_point_to_point_start();
    pgs_roll_start();
    pgs_wait_add_stepper(pgs_work_sweep);
    pgs_runtime_at_stop(detach);
    return true;
}

/* Collective. A thread that was only wished for may be missing: the groups then do without. */
static bool start_thread(struct pgs_error *error)
{
    if (pgs_settings.progress_thread == PGS_SWITCH_OFF)
        return true;
    bool started = pgs_job.thread_level == MPI_THREAD_MULTIPLE
                       ? pgs_thread_start(error)
                       : pgs_fail(error, PGS_ERR_INVALID,
                                  "PGSHIM_PROGRESS_THREAD=on needs MPI_THREAD_MULTIPLE; start MPI "
                                  "with MPI_Init_thread, or let pg_init start it");
    return pgs_settings.progress_thread == PGS_SWITCH_AUTO ||
           PGS_POLITELY(pgs_job_all_succeeded(started, error));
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
    pg_status status = pgs_group_make(caller, ranks, pgs_job.size, &options, &world);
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
        int code = NEXT(Init_thread)(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        PGS_PG_TRY(pgs_pg_check_host(caller, code, "MPI_Init_thread"));
        owns_mpi = true;
        pgs_handshake_role = PGS_HANDSHAKE_ANSWER;
    }
    if (!attach(&error) || !start_thread(&error))
        return pgs_pg_pass_on(caller, &error);
    return make_world(caller);
}

static int shut_down(void)
{
    close_door();
    bool ends_mpi = owns_mpi && pg_host_state() == PG_MPI_RUNNING;
    owns_mpi = false;
    if (!ends_mpi)
        return MPI_SUCCESS;
    pgs_hook_before_finalize();
    return NEXT(Finalize)();
}

pg_status pg_init(void)
{
    pthread_mutex_lock(&lock);
    pg_status status = pgs_world ? PG_OK : open_door((struct pgs_caller){__func__, NULL});
    if (status == PG_OK)
        users++;
    else
        shut_down();
    pthread_mutex_unlock(&lock);
    return status;
}

pg_status pg_finalize(void)
{
    struct pgs_caller caller = {__func__, NULL};
    if (pgs_work_in_callback())
        return PGS_PG_FAIL(PG_ERR_STATE, caller, "called from a callback");
    pthread_mutex_lock(&lock);
    pg_status status = PG_OK;
    if (users == 0)
        status = PGS_PG_FAIL(PG_ERR_STATE, caller, "called more often than pg_init");
    else if (--users == 0 && shut_down() != MPI_SUCCESS)
        status = PGS_PG_FAIL(PG_ERR_HOST, caller, "MPI_Finalize failed");
    pthread_mutex_unlock(&lock);
    return status;
}
