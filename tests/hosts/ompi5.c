/* What only Open MPI 5 has: MPI_Isendrecv without the rest of MPI 4, an empty subarray, and with
 * an argument a revoked communicator. For two ranks. */
#include <mpi.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
#include <mpi-ext.h>

static int exchange(int rank)
{
    const int one = 1;
    int got = -1;
    MPI_Datatype empty;
    MPI_Request request;
    MPI_Type_create_subarray(0, &one, &one, &one, MPI_ORDER_C, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    MPI_Sendrecv(&rank, 1, empty, !rank, 0, &got, 1, empty, !rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&empty);
    MPI_Isendrecv(&rank, 1, MPI_INT, !rank, 0, &got, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return got == !rank;
}

static int notice_revocation(int rank)
{
    MPI_Comm comm;
    int error_class = MPI_SUCCESS;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        return MPIX_Comm_revoke(comm) == MPI_SUCCESS;
    MPI_Error_class(MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE), &error_class);
    return error_class == MPIX_ERR_REVOKED;
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int passed = argc > 1 ? notice_revocation(rank) : exchange(rank);
    MPI_Finalize();
    return !passed;
}
#endif
