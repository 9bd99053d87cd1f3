/* A program for checkers.sh to build and to run under valgrind or AddressSanitizer. It receives
 * into fresh memory and then decides on every page of it; it also sends memory that it never wrote.
 * With the name of a collective as its argument, it makes only that call, into too short a buffer.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES = 256 << 10
};

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) /* NOLINT: the sanitizer's name */
{
    return "detect_leaks=0";
}
#endif

static const char *const calls[] = {"Bcast", "Scatter", "Gather", "Alltoall", "Allreduce"};
static int rank, size;

static size_t bytes_received(int call)
{
    return (size_t)BYTES * (call == 2 ? (rank == 0) * size : call == 3 ? size : 1);
}

static void make_call(int call, char *in, char *out)
{
    if (call == 0)
        MPI_Bcast(rank == 0 ? memcpy(out, in, BYTES) : out, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    else if (call == 1)
        MPI_Scatter(in, BYTES, MPI_BYTE, out, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    else if (call == 2)
        MPI_Gather(in, BYTES, MPI_BYTE, out, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    else if (call == 3)
        MPI_Alltoall(in, BYTES, MPI_BYTE, out, BYTES, MPI_BYTE, MPI_COMM_WORLD);
    else
        MPI_Allreduce(in, out, BYTES, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
}

static char *allocate(size_t bytes)
{
    char *memory;
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &memory);
    return memory;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const size_t all = (size_t)BYTES * size;
    char *in = memset(allocate(all), 7, all), *unwritten = allocate(all);
    for (int call = 0; call < (int)(sizeof calls / sizeof *calls); call++) {
        if (argc > 1 && strcmp(argv[1], calls[call]) != 0)
            continue;
        char *out = allocate(argc > 1 && rank == 1 ? bytes_received(call) - 8 : all);
        make_call(call, in, out);
        for (size_t at = 0; at < bytes_received(call); at += 4096)
            if (out[at] != 7)
                abort();
        make_call(call, unwritten, out);
        MPI_Free_mem(out);
    }
    MPI_Free_mem(in);
    MPI_Free_mem(unwritten);
    MPI_Finalize();
    return puts("all is well") < 0;
}
