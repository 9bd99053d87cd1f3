/* A stub in place of MPI. -DPROFILING adds a PMPI_Init, -DREAL makes it an MPI that pgshim does not
 * know, and -DOTHER_ABI one that has the mark of an ABI other than this build's.
 * -DPARTIAL leaves starting and ending to the host. */
#include "tests/shim/loader/stub.h"

#include <stdio.h>

static long check(const long *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != WORD((long)i + 1))
            return 0;
    return ANSWER;
}

#define CHECK(...) check((long[]){__VA_ARGS__}, PGS_COUNT_OF(((long[]){__VA_ARGS__})))

#ifndef PARTIAL
static int started;

int MPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    started = 1;
    return 0;
}

int MPI_Finalize(void)
{
    printf("stub: %d Init\n", started);
    return 0;
}
#endif

long MPI_Comm_rank(long a, long b)
{
    return CHECK(a, b);
}

long MPI_Test(long a, long b, long c)
{
    return CHECK(a, b, c);
}

long MPI_Allreduce(long a, long b, long c, long d, long e, long f)
{
    return CHECK(a, b, c, d, e, f);
}

long MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                  long k, long l)
{
    return CHECK(a, b, c, d, e, f, g, h, i, j, k, l);
}

/* Newer than some hosts. */
long MPI_Request_get_status_all(long a, long b, long c, long d)
{
    return CHECK(a, b, c, d);
}

long mpi_init_f08_(long a, long b)
{
    return CHECK(a, b);
}

long mpi_barrier_f08_(long a, long b, long c)
{
    return CHECK(a, b, c);
}

long mpi_allreduce_(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    return CHECK(a, b, c, d, e, f, g, h, i);
}

#ifdef PROFILING
PGS_EXPORT int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));

PGS_EXPORT int PMPI_Initialized(int *flag)
{
    *flag = started;
    return 0;
}
#endif

#ifdef REAL
PGS_EXPORT int PMPI_Get_library_version(char *text, int *length)
{
    *length = sprintf(text, "Vendor MPI 7.1");
    return 0;
}
#endif

#ifdef OTHER_ABI
PGS_EXPORT char OTHER_ABI[8];
#endif
