#include "shim/runtime.h"

#include "algos/kernels/kernels.h"
#include "algos/select/select.h"
#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/machine/topology.h"
#include "core/shm/views.h"
#include "gpu/gpu.h"
#include "shim/mpi/init.h"
#include "shim/route/site_rules.h"

bool pgs_running;

static void (*stoppers[8])(void);
static size_t stopper_count;

void pgs_runtime_at_stop(void (*stop)(void))
{
    if (stopper_count == PGS_COUNT_OF(stoppers))
        pgs_job_abort("internal error: too many functions to call at the end");
    stoppers[stopper_count++] = stop;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, newest first, so the program's own
 * clean-up there still finds the engine running. */
static int stop(MPI_Comm comm, int keyval, void *value, void *extra)
{
    (void)comm;
    (void)value;
    (void)extra;
    while (stopper_count > 0)
        stoppers[--stopper_count]();
    pgs_running = false;
    pgs_report_finish();
    pgs_gpu_stop();
    pgs_views_unmap();
    pgs_topology_release();
    pgs_job_stop();
    return PMPI(Comm_free_keyval)(&keyval);
}

static bool configure_selection(struct pgs_error *error)
{
    struct pgs_policy policy = {.cpu = pgs_cpu_rules(), .reproducible = pgs_settings.reproducible};
    if (!pgs_forced_algorithm(pgs_settings.algorithm, &policy.forced, error) ||
        !pgs_site_rules_load(&policy.site, error))
        return false;
    /* Ranks of one node can see different CPUs, as when one runs under valgrind. */
    int everywhere = policy.cpu.count > 0;
    PGS_POLITELY(PMPI(Allreduce)(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_LAND, pgs_job.comm));
    if (!everywhere)
        policy.cpu.count = 0;
    pgs_select_configure(&policy);
    return true;
}

bool pgs_runtime_start(struct pgs_error *error)
{
    if (pgs_running)
        return true;
    if (!pgs_job_start(error))
        return false;
    if (!configure_selection(error)) {
        pgs_job_stop();
        return false;
    }
    pgs_kernels_select(pgs_settings.isa);
    pgs_report_start();
    pgs_gpu_start();

    int keyval = MPI_KEYVAL_INVALID;
    PMPI(Comm_create_keyval)(pgs_copy_no_attribute, stop, &keyval, NULL);
    PMPI(Comm_set_attr)(MPI_COMM_SELF, keyval, NULL);
    pgs_running = true;
    pgs_mpi_door_open();
    return true;
}
