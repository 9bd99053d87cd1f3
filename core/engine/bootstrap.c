#include "core/engine/bootstrap.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/engine/doorbell.h"
#include "core/engine/handshake.h"
#include "core/engine/hook.h"
#include "core/float_mode.h"
#include "core/host/hosts.h"
#include "core/host/job.h"
#include "core/host/pending.h"
#include "core/machine/crowd.h"
#include "core/machine/topology.h"
#include "core/settings/settings.h"

/* Rank 0's settings win, except that pgshim is disabled if it is so anywhere. */
static bool agree_on_settings(struct pgs_error *error)
{
    struct pgs_settings mine;
    if (pgs_job.rank == 0)
        pgs_settings_warn(environ);
    if (!pgs_job_all_succeeded(pgs_settings_read(&mine, environ, error), error))
        return false;
    pgs_settings = mine;
    PMPI(Bcast)(&pgs_settings, sizeof pgs_settings, MPI_BYTE, 0, pgs_job.comm);

    char list[1024];
    int differing =
        pgs_job_first_rank_with(pgs_settings_differ(&mine, &pgs_settings, list, sizeof list));
    if (differing == INT_MAX)
        return true;
    pgs_settings.disable = pgs_job_first_rank_with(mine.disable) != INT_MAX;
    if (pgs_job.rank == differing)
        pgs_say("the settings of rank %d disagree with rank 0's: %s; all ranks %s", differing, list,
                pgs_settings.disable ? "pass every call to the host" : "use rank 0's");
    return true;
}

static bool allocate_together(void **memory, size_t count, size_t size, struct pgs_error *error)
{
    *memory = calloc(count, size);
    return pgs_job_all_succeeded(
        *memory || pgs_fail(error, PGS_ERR_NO_MEMORY, "there is no memory to start with"), error);
}

/* hwloc reads some files for each CPU, which every rank of a large node must not do for itself. */
static void share_cpus(MPI_Comm node, bool surveys)
{
    if (surveys)
        pgs_cpus_survey();
    PMPI(Bcast)(&pgs_cpus.count, 1, MPI_INT, 0, node);
    PMPI(Bcast)(pgs_cpus.each, pgs_cpus.count * (int)sizeof *pgs_cpus.each, MPI_BYTE, 0, node);
}

static bool find_nodes(struct pgs_error *error)
{
    if (!allocate_together((void **)&pgs_job.node_of, (size_t)pgs_job.size, sizeof(int), error))
        return false;
    MPI_Comm node;
    PMPI(Comm_split_type)(pgs_job.comm, MPI_COMM_TYPE_SHARED, pgs_job.rank, MPI_INFO_NULL, &node);
    int first = pgs_job.rank;
    PMPI(Bcast)(&first, 1, MPI_INT, 0, node);
    pgs_doorbell_share(node);
    int size = 0;
    PMPI(Comm_size)(node, &size);
    if (size > 1 && !pgs_settings.disable)
        share_cpus(node, first == pgs_job.rank);
    pgs_job.on_one_node = size == pgs_job.size;
    PMPI(Comm_free)(&node);
    PMPI(Allgather)(&first, 1, MPI_INT, pgs_job.node_of, 1, MPI_INT, pgs_job.comm);
    return true;
}

/* By machine, not by node: containers and simulated nodes share their machine's CPUs. */
static bool count_the_crowd(struct pgs_error *error)
{
    MPI_Comm machine;
    int rank = 0;
    int size = 0;
    PMPI(Comm_split)(pgs_job.comm, (int)(pgs_machine_id() >> 33), pgs_job.rank, &machine);
    PMPI(Comm_rank)(machine, &rank);
    PMPI(Comm_size)(machine, &size);
    struct pgs_allowance *ranks = NULL;
    bool allocated = allocate_together((void **)&ranks, (size_t)size, sizeof *ranks, error);
    if (allocated && ranks) {
        pgs_allowance_read(&ranks[rank]);
        PMPI(Allgather)(MPI_IN_PLACE, 0, MPI_BYTE, ranks, sizeof *ranks, MPI_BYTE, machine);
        pgs_job.ranks_per_cpu = pgs_ranks_per_cpu(ranks, size, rank);
        pgs_job.crowded = pgs_settings.polite == PGS_SWITCH_AUTO
                              ? pgs_job.ranks_per_cpu > 1
                              : pgs_settings.polite == PGS_SWITCH_ON;
    }
    free(ranks);
    PMPI(Comm_free)(&machine);
    return allocated;
}

static bool meet(struct pgs_error *error)
{
    /* A split, because a dup would run the program's attribute callbacks. */
    if (!pgs_host_ok(PMPI(Comm_split)(MPI_COMM_WORLD, 0, pgs_job.rank, &pgs_job.comm),
                     "copying MPI_COMM_WORLD", error))
        return false;
    /* The copy's group, not WORLD's, because of PGS_QUIRK_CREATE_GROUP_NEEDS_GROUP. */
    PMPI(Comm_group)(pgs_job.comm, &pgs_job.group);
    PMPI(Comm_set_errhandler)(pgs_job.comm, MPI_ERRORS_ARE_FATAL);
    if (!agree_on_settings(error) || !find_nodes(error) || !pgs_hosts_learn(error) ||
        !count_the_crowd(error)) {
        pgs_job_stop();
        return false;
    }
    PMPI(Comm_set_errhandler)(pgs_job.comm, MPI_ERRORS_RETURN);
    pgs_job.pending = pgs_pending_begin();
    pgs_job.started = true;
    return true;
}

bool pgs_job_start(struct pgs_error *error)
{
    PMPI(Comm_rank)(MPI_COMM_WORLD, &pgs_job.rank);
    PMPI(Comm_size)(MPI_COMM_WORLD, &pgs_job.size);
    PMPI(Query_thread)(&pgs_job.thread_level);
    int *max_tag = NULL;
    int found = 0;
    PMPI(Comm_get_attr)(MPI_COMM_WORLD, MPI_TAG_UB, &max_tag, &found);
    pgs_job.max_tag = found ? *max_tag : PGS_TAG_END - 1;

    pgs_job.crowded = true; /* until the ranks have been counted */
    pgs_handshake();
    pgs_hook_install();
    bool met = PGS_POLITELY(meet(error));
    bool active = met && !pgs_settings.disable;
    pgs_job.crowded &= active;
    const bool *yields = pgs_host_symbol("ompi_mpi_yield_when_idle");
    pgs_job.host_yields = yields && *yields && pgs_settings.polite != PGS_SWITCH_OFF;
    pgs_job.timeout =
        active && pgs_settings.timeout > 0 ? pgs_nanoseconds(pgs_settings.timeout) : PGS_FOREVER;
    if (!pgs_job.crowded && pgs_job.timeout == PGS_FOREVER)
        pgs_hook_remove();
    return met;
}

void pgs_job_stop(void)
{
    const bool had_started = pgs_job.started;
    pgs_job.started = false;
    if (had_started)
        pgs_pending_end(&pgs_job.pending);
    pgs_job.timeout = PGS_FOREVER;
    pgs_hook_remove();
    /* A failed collective leaves messages, and MPICH 4.3 aborts if their communicator is freed. */
    int left = 0;
    PMPI(Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, pgs_job.comm, &left, MPI_STATUS_IGNORE);
    if (!left)
        PMPI(Comm_free)(&pgs_job.comm);
    PMPI(Group_free)(&pgs_job.group);
    pgs_hosts_forget();
    free(pgs_job.node_of);
    pgs_job.node_of = NULL;
}
