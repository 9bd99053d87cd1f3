/* A profiling library of the usual kind: it counts calls and hands them to PMPI_*. */
#include <mpi.h>
#include <stdio.h>

#include "core/base.h"

static int inits, waits, allreduces;

PGS_EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    inits++;
    return PMPI_Init_thread(argc, argv, required, provided);
}

PGS_EXPORT int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    waits++;
    return PMPI_Wait(request, status);
}

PGS_EXPORT int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                             MPI_Comm comm)
{
    allreduces++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

PGS_EXPORT int MPI_Finalize(void)
{
    printf("profiler: %d Init, %d Wait, %d Allreduce, Finalize\n", inits, waits, allreduces);
    return PMPI_Finalize();
}
