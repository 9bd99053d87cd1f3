#include "core/host/job.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/engine/handshake.h"
#include "core/engine/hook.h"
#include "core/machine/crowd.h"
#include "core/settings/settings.h"

struct pgs_job pgs_job;

/* The lowest rank on which `yes` holds, or INT_MAX. */
static int first_rank_with(bool yes)
{
    int rank = yes ? pgs_job.rank : INT_MAX;
    PMPI(Allreduce)(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, pgs_job.comm);
    return rank;
}

bool pgs_job_all_succeeded(bool succeeded, struct pgs_error *error)
{
    int failed = first_rank_with(!succeeded);
    if (failed == INT_MAX)
        return true;
    PMPI(Bcast)(error, sizeof *error, MPI_BYTE, failed, pgs_job.comm);
    if (failed > 0)
        pgs_fail(error, error->code, "on rank %d, %s", failed, error->text);
    return false;
}

/* Rank 0's settings win, except that pgshim is disabled if it is so anywhere. */
static bool agree_on_settings(struct pgs_error *error)
{
    struct pgs_settings mine;
    if (pgs_job.rank == 0)
        pgs_settings_warn_unknown(environ);
    if (!pgs_job_all_succeeded(pgs_settings_read(&mine, environ, error), error))
        return false;
    pgs_settings = mine;
    PMPI(Bcast)(&pgs_settings, sizeof pgs_settings, MPI_BYTE, 0, pgs_job.comm);

    char list[1024];
    int differing = first_rank_with(pgs_settings_differ(&mine, &pgs_settings, list, sizeof list));
    if (differing == INT_MAX)
        return true;
    pgs_settings.disable = first_rank_with(mine.disable) != INT_MAX;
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

static bool find_nodes(struct pgs_error *error)
{
    if (!allocate_together((void **)&pgs_job.node_of, (size_t)pgs_job.size, sizeof(int), error))
        return false;
    MPI_Comm node;
    PMPI(Comm_split_type)(pgs_job.comm, MPI_COMM_TYPE_SHARED, pgs_job.rank, MPI_INFO_NULL, &node);
    int first = pgs_job.rank;
    PMPI(Bcast)(&first, 1, MPI_INT, 0, node);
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
        pgs_job.crowded = pgs_settings.polite == PGS_SWITCH_AUTO
                              ? pgs_is_crowded(ranks, size, rank)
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
    /* The copy's group, not WORLD's: MPICH 4.0 crashes in MPI_Comm_create_group on a communicator
     * that has never been asked for its own. */
    PMPI(Comm_group)(pgs_job.comm, &pgs_job.group);
    PMPI(Comm_set_errhandler)(pgs_job.comm, MPI_ERRORS_ARE_FATAL);
    if (!agree_on_settings(error) || !find_nodes(error) || !count_the_crowd(error)) {
        pgs_job_stop();
        return false;
    }
    PMPI(Comm_set_errhandler)(pgs_job.comm, MPI_ERRORS_RETURN);
    pgs_job.started = true;
    return true;
}

bool pgs_job_start(struct pgs_error *error)
{
    PMPI(Comm_rank)(MPI_COMM_WORLD, &pgs_job.rank);
    PMPI(Comm_size)(MPI_COMM_WORLD, &pgs_job.size);
    PMPI(Query_thread)(&pgs_job.thread_level);

    pgs_job.crowded = true; /* until the ranks have been counted */
    pgs_handshake();
    pgs_hook_install();
    bool met = PGS_POLITELY(meet(error));
    if (!met || pgs_settings.disable)
        pgs_job.crowded = false;
    if (!met || pgs_settings.disable || !(pgs_job.crowded || pgs_settings.timeout > 0))
        pgs_hook_remove();
    return met;
}

void pgs_job_stop(void)
{
    pgs_job.started = false;
    pgs_hook_remove();
    PMPI(Comm_free)(&pgs_job.comm);
    PMPI(Group_free)(&pgs_job.group);
    free(pgs_job.node_of);
    pgs_job.node_of = NULL;
}

void pgs_job_abort(const char *format, ...)
{
    char text[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pgs_say("%s", text);
    /* Lets the launcher pass the message on, and ranks that are stuck elsewhere add theirs. */
    usleep(300 * 1000);
    if (!pgs_hook_is_running())
        PMPI(Abort)(MPI_COMM_WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}
