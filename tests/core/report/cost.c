/* Nanoseconds for each of some short calls on two ranks: the best of 40 rounds. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define ROUNDS 40
#define TIMES 5000

static int rank, in, out;

static void probe(void)
{
    MPI_Iprobe(1 - rank, 0, WORLD, &out, MPI_STATUS_IGNORE);
}

static void reduce(void)
{
    MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, WORLD);
}

static void send_to_self(void)
{
    MPI_Send(&in, 1, MPI_INT, rank, 0, WORLD);
    MPI_Recv(&out, 1, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void exchange(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&out, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(&in, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void measure(const char *name, void (*run)(void), int calls)
{
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(WORLD);
        const double began = MPI_Wtime();
        for (int i = 0; i < TIMES; i++)
            run();
        const double seconds = MPI_Wtime() - began;
        best = seconds < best ? seconds : best;
    }
    if (rank == 0)
        printf("%s %.1f ns  ", name, best / TIMES / calls * 1e9);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    measure("probe", probe, 1);
    measure("allreduce", reduce, 1);
    measure("send and receive", send_to_self, 2);
    measure("exchange", exchange, 3);
    return MPI_Finalize();
}
