/* A profiler. It calls PMPI_* by name, or with -DLOOK_UP='"PREFIX"' the next PREFIX* that dlsym
 * finds. With -DLIFE_CYCLE_ONLY it wraps no collective. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#include "core/base.h"

#ifdef LOOK_UP
#define ONWARD(name) ((__typeof__(&PMPI_##name))dlsym(RTLD_NEXT, LOOK_UP #name))
#else
#define ONWARD(name) PMPI_##name
#endif

static int inits, allreduces, scans;

PGS_EXPORT int MPI_Init(int *argc, char ***argv)
{
    inits++;
    return ONWARD(Init)(argc, argv);
}

#ifndef LIFE_CYCLE_ONLY
PGS_EXPORT int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                             MPI_Comm comm)
{
    allreduces++;
    return ONWARD(Allreduce)(in, out, count, type, op, comm);
}

PGS_EXPORT int MPI_Scan(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm)
{
    scans++;
    return ONWARD(Scan)(in, out, count, type, op, comm);
}
#endif

PGS_EXPORT int MPI_Finalize(void)
{
    printf("tool: %d Init, %d Allreduce, %d Scan\n", inits, allreduces, scans);
    return ONWARD(Finalize)();
}
