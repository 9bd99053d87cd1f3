/* The entry points that start and end things: MPI itself, and communicators. */
#include "shim/mpi/init.h"

#include <stdlib.h>

#include "algos/messages/transport.h"
#include "core/engine/handshake.h"
#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/host/quirks.h"
#include "shim/loader/bypass.h"
#include "shim/mpi/call.h"
#include "shim/runtime.h"
#include "shim/teams/comms.h"

void pgs_mpi_initialized(void)
{
    struct pgs_error error;
    int started = 0;
    PMPI(Initialized)(&started);
    /* A stub may have taken the call, and a Fortran binding may have called the C one. */
    if (!started || pgs_running)
        return;
    pgs_handshake_role = PGS_HANDSHAKE_ASK;
    if (pgs_runtime_start(true, &error))
        return;
    /* All ranks have the same error, so they can leave in good order. */
    if (pgs_job.rank == 0)
        pgs_say("%s", error.text);
    NEXT(Finalize)();
    exit(EXIT_FAILURE);
}

static void before_init(void)
{
    pgs_bypass_init_arrived = true;
    pgs_runtime_before_init();
}

static int after_init(int code)
{
    if (code == MPI_SUCCESS)
        pgs_mpi_initialized();
    return code;
}

static int finalize(int (*next)(void))
{
    pgs_runtime_before_finalize();
    return pgs_mpi_monitored ? PGS_POLITELY(next()) : next();
}

PGS_INTERPOSE(MPI_Init)(int *argc, char ***argv)
{
    before_init();
    return after_init(PGS_POLITELY(NEXT(Init)(argc, argv)));
}

PGS_INTERPOSE(MPI_Init_thread)(int *argc, char ***argv, int required, int *provided)
{
    before_init();
    return after_init(PGS_POLITELY(NEXT(Init_thread)(argc, argv, required, provided)));
}

PGS_INTERPOSE(MPI_Finalize)(void)
{
    return finalize(NEXT(Finalize));
}

int pgs_mpi_init_for_tool(int *argc, char ***argv)
{
    return after_init(PGS_POLITELY(PMPI(Init)(argc, argv)));
}

int pgs_mpi_init_thread_for_tool(int *argc, char ***argv, int required, int *provided)
{
    return after_init(PGS_POLITELY(PMPI(Init_thread)(argc, argv, required, provided)));
}

int pgs_mpi_finalize_for_tool(void)
{
    return finalize(PMPI(Finalize));
}

static int end_communicator(int (*end)(MPI_Comm *), MPI_Comm *comm)
{
    if (!comm || *comm == MPI_COMM_NULL || *comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF)
        return end(comm); /* which fails, and whose handler may never return */
    const struct pgs_comm_freeing freeing = pgs_comm_free_begin(*comm);
    if (freeing.refused)
        return freeing.code;
    int code = pgs_mpi_monitored ? PGS_POLITELY(end(comm)) : end(comm);
    pgs_comm_free_end(freeing, *comm == MPI_COMM_NULL);
    return code;
}

PGS_INTERPOSE(MPI_Comm_free)(MPI_Comm *comm)
{
    return end_communicator(NEXT(Comm_free), comm);
}

/* Where the host would not wait, a program may leave a freed request unmatched. */
PGS_INTERPOSE(MPI_Comm_disconnect)(MPI_Comm *comm)
{
    struct pgs_team *team = comm ? pgs_comm_carrier(*comm) : NULL;
    if (team)
        pgs_messages_await_freed(team, pgs_host_has(PGS_QUIRK_DISCONNECT_WAITS) ? PGS_FOREVER
                                                                                : PGS_SECOND);
    return end_communicator(NEXT(Comm_disconnect), comm);
}
