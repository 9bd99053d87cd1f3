#include "shim/runtime.h"

#include <string.h>

#include "algos/host/ops.h"
#include "algos/kernels/kernels.h"
#include "algos/messages/transport.h"
#include "algos/select/select.h"
#include "core/engine/bootstrap.h"
#include "core/engine/hook.h"
#include "core/engine/lock.h"
#include "core/engine/progress_thread.h"
#include "core/host/job.h"
#include "core/host/status.h"
#include "core/machine/process.h"
#include "core/machine/thread.h"
#include "core/machine/topology.h"
#include "core/report/trace.h"
#include "core/shm/kernel_copy.h"
#include "core/shm/views.h"
#include "gpu/gpu.h"
#include "shim/loader/bypass.h"
#include "shim/loader/idle.h"
#include "shim/loader/interpose.h"
#include "shim/loader/message_calls.h"
#include "shim/route/site_rules.h"
#include "shim/teams/comms.h"
#include "shim/teams/groups.h"
#include "shim/teams/set_up.h"

bool pgs_running;
bool pgs_mpi_monitored, pgs_mpi_only_counts;
bool pgs_mpi_carries, pgs_mpi_carries_unwatched;

static bool began_alone; /* so all threads that exist after the start are the host's or pgshim's */
static bool finalizing;
static void (*_Atomic at_stop)(void);

void pgs_runtime_at_stop(void (*function)(void))
{
    at_stop = function;
}

/* With the messages off, membarrier must not be called: a filter may kill the process for it. */
void pgs_runtime_before_init(void)
{
    const struct pgs_settings settings = pgs_settings_preview();
    began_alone = pgs_process_has_one_thread();
    if (!settings.disable && settings.messages != PGS_SWITCH_OFF)
        pgs_lock_foresee_bias();
}

/* Inside MPI_Finalize a host need not keep two threads apart, and MPICH 4.0 does not. */
void pgs_runtime_before_finalize(void)
{
    finalizing = true;
    pgs_progress_thread_drop(PGS_DUTY_REQUESTS);
    pgs_hook_before_finalize();
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, newest first, so the program's own
 * clean-up there still finds the engine running. */
static int stop(MPI_Comm comm, int keyval, void *value, void *extra)
{
    (void)comm;
    (void)value;
    (void)extra;
    pgs_runtime_before_finalize(); /* in case that call went around pgshim */
    pgs_groups_destroy();
    pgs_messages_flush();
    pgs_groups_stop();
    void (*function)(void) = atomic_load(&at_stop);
    if (function)
        function();
    pgs_running = pgs_mpi_monitored = pgs_mpi_only_counts = false;
    pgs_mpi_carries_unwatched = pgs_mpi_carries;
    pgs_comms_stop();
    pgs_messages_stop();
    pgs_host_ops_free();
    struct pgs_blocked blocked = {0};
    pgs_blocked_enter(&blocked);
    pgs_report_finish();
    pgs_blocked_leave(&blocked);
    pgs_gpu_stop();
    pgs_teams_release_memory();
    pgs_views_unmap();
    pgs_topology_release();
    pgs_job_stop();
    return PMPI(Comm_free_keyval)(&keyval);
}

static bool configure_selection(struct pgs_error *error)
{
    struct pgs_policy policy = {0};
    if (!pgs_forced_algorithm(pgs_settings.algorithm, &policy.forced, error) ||
        !pgs_site_rules_load(&policy.site, error))
        return false;
    policy.slow_kernel = PGS_POLITELY(pgs_kernel_copy_is_slow());
    pgs_select_configure(&policy);
    return true;
}

/* Collective over WORLD. Returns why the MPI door must leave all messages to the host, or NULL. */
static const char *start_messages(bool sees_calls, bool with_mpi)
{
    enum {
        HOST_TAKES_DEVICES,
        CALLS_GO_AROUND,
        STARTED_LATE,
        STATUSES_DIFFER,
        OBSTACLES
    };
    if (pgs_settings.disable || pgs_settings.messages == PGS_SWITCH_OFF || pgs_job.size == 1) {
        pgs_messages_start(pgs_settings.disable ? "PGSHIM_DISABLE"
                           : pgs_job.size == 1  ? "one rank"
                                                : "PGSHIM_MESSAGES=off");
        return pgs_messages_host_reason();
    }
    const bool chooses = pgs_settings.messages == PGS_SWITCH_AUTO;
    int found[OBSTACLES] = {chooses && pgs_gpu_host_moves_devices(),
                            chooses && pgs_message_calls_go_around(), !with_mpi,
                            !pgs_host_reads_statuses()};
    PGS_POLITELY(PMPI(Allreduce)(MPI_IN_PLACE, found, OBSTACLES, MPI_INT, MPI_MAX, pgs_job.comm));
    pgs_messages_start(found[HOST_TAKES_DEVICES] ? "the host takes GPU buffers" : NULL);
    const char *reason = pgs_messages_host_reason();
    if (!reason && found[STARTED_LATE])
        reason = "MPI started before pgshim";
    if (!reason && (!sees_calls || found[CALLS_GO_AROUND]))
        reason = "some calls go around pgshim";
    if (!reason && found[STATUSES_DIFFER])
        reason = "unknown kind of MPI_Status";
    pgs_mpi_carries = !reason;
    return reason;
}

static void start_report(void)
{
    struct pgs_blocked blocked = {0};
    pgs_blocked_enter(&blocked);
    pgs_report_start();
    pgs_blocked_leave(&blocked);
    if (pgs_sites_wanted)
        pgs_exports_reset();
    pgs_mpi_only_counts = pgs_reporting && !pgs_tracing && pgs_job.timeout == PGS_FOREVER;
}

bool pgs_runtime_start(bool with_mpi, struct pgs_error *error)
{
    if (pgs_running)
        return true;
    pgs_idle_end();
    if (!pgs_job_start(error))
        return false;
    if (!configure_selection(error) || !pgs_host_ops_create(error)) {
        pgs_job_stop();
        return false;
    }
    pgs_kernels_select(pgs_settings.isa);
    pgs_gpu_start();
    const bool sees_calls = pgs_bypass_ruled_out();
    if (!sees_calls)
        pgs_exports_step_aside();
    pgs_predefined_learn();
    pgs_comms_start(start_messages(sees_calls, with_mpi));
    start_report();

    int keyval = MPI_KEYVAL_INVALID;
    PMPI(Comm_create_keyval)(pgs_copy_no_attribute, stop, &keyval, NULL);
    PMPI(Comm_set_attr)(MPI_COMM_SELF, keyval, NULL);
    pgs_mpi_monitored = pgs_job.crowded || pgs_reporting || pgs_job.timeout != PGS_FOREVER;
    pgs_mpi_carries_unwatched = pgs_mpi_carries && !pgs_reporting && pgs_job.timeout == PGS_FOREVER;
    if (began_alone)
        pgs_threads_vouch_for_all();
    pgs_trust_yields(); /* starting up says nothing about the program */
    pgs_running = true;
    return true;
}

static bool imports(const struct pgs_object *object, const void *name)
{
    return pgs_object_imports(object, name);
}

static int finalize_on_behalf(void)
{
    pgs_runtime_before_finalize();
    return PMPI(Finalize)();
}

/* Where pgshim is behind the host, as when Python has loaded it, MPI_Finalize would begin while the
 * progress thread runs. So the calls that the loaded objects would make are led here. */
static void intercept_finalize(void)
{
    static const char *const names[] = {"MPI_Finalize", "PMPI_Finalize"};
    struct pgs_object object;
    struct pgs_object owner;
    struct pgs_slot slot;
    for (size_t i = 0; i < PGS_COUNT_OF(names); i++) {
        if (!pgs_object_defining(names[i], 0, &owner) || !pgs_is_host_library(&owner))
            continue;
        for (size_t from = 0; pgs_object_search(imports, names[i], from, &object);
             from = object.order + 1)
            for (size_t cursor = 0; pgs_object_next_slot(&object, &cursor, &slot);)
                if (strcmp(slot.name, names[i]) == 0 &&
                    (slot.unbound || *slot.address == pgs_host_symbol(names[i])))
                    pgs_object_write(&object, slot.address, (uintptr_t)finalize_on_behalf);
    }
}

/* A thread that was only wished for may be missing: the groups then do without. */
bool pgs_runtime_start_groups(struct pgs_error *error)
{
    pgs_control_set_open(true);
    if (pgs_settings.progress_thread == PGS_SWITCH_OFF || finalizing)
        return true;
    intercept_finalize();
    bool started = pgs_job.thread_level == MPI_THREAD_MULTIPLE
                       ? pgs_progress_thread_add(PGS_DUTY_REQUESTS, error)
                       : pgs_fail(error, PGS_ERR_INVALID,
                                  "PGSHIM_PROGRESS_THREAD=on needs MPI_THREAD_MULTIPLE; start MPI "
                                  "with MPI_Init_thread, or let pg_init start it");
    return pgs_settings.progress_thread == PGS_SWITCH_AUTO ||
           PGS_POLITELY(pgs_job_all_succeeded(started, error));
}

void pgs_runtime_stop_groups(void)
{
    pgs_progress_thread_drop(PGS_DUTY_REQUESTS);
    pgs_groups_destroy();
}
