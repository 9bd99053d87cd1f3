/* A program that sends through the profiling interface, and receives as usual. */
#include "tests/support/mpi_suite.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    test_mpi_join();
    int value = test_rank;
    if (test_rank == 1)
        PMPI_Send(&value, 1, MPI_INT, 0, 42, MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, 1, 42, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ck_assert_int_eq(value, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
