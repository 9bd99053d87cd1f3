/* A program that is linked to pgshim and finds every MPI function that it needs there. */
#include <mpi.h>

int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv) != MPI_SUCCESS || MPI_Finalize() != MPI_SUCCESS;
}
