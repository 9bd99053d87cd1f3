/* A job whose report is known: `report_app CALLS` makes that many allreduces of 8 bytes, then 3
 * broadcasts on a communicator with an awkward name, then a barrier that rank 1 comes late to. */
#include <locale.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    double value = 0;
    MPI_Comm comm = MPI_COMM_NULL;
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    setlocale(LC_ALL, "");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (chdir("/") != 0)
        return EXIT_FAILURE;

    for (long i = 0; i < calls; i++)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, "a\"},\\ %s%n\n\x1B[2J caf\xC3\xA9 \xFF\xED\xA0\x80 \xC3");
    for (int i = 0; i < 3; i++)
        MPI_Bcast(&value, 1, MPI_DOUBLE, 0, comm);
    MPI_Comm_free(&comm);

    if (rank == 1)
        usleep(500 * 1000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (rank == 0)
        printf("peak KiB %ld\n", usage.ru_maxrss);
    return EXIT_SUCCESS;
}
