#include "tests/algos/messages/asked.h"

#include <mpi.h>

#include "core/base.h"

static int most;

int take_most_asked(void)
{
    const int taken = most;
    most = 0;
    return taken;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the hosts' names differ */
PGS_EXPORT int MPI_Testany(int count, MPI_Request *requests, int *which, int *flag,
                           MPI_Status *status)
{
    most = count > most ? count : most;
    return PMPI_Testany(count, requests, which, flag, status);
}

PGS_EXPORT int MPI_Testsome(int count, MPI_Request *requests, int *found, int *indices,
                            MPI_Status *statuses)
{
    most = count > most ? count : most;
    return PMPI_Testsome(count, requests, found, indices, statuses);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
