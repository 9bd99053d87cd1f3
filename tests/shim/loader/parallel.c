/* The steps of an MPI program: init, sum and end. */
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

#include "tests/shim/loader/step.h"

/* Takes no function's address, which would make the loader bind it at once. */
#define CALL(name, ...) \
    (handle ? ((__typeof__(&(name)))dlsym(handle, #name))(__VA_ARGS__) : name(__VA_ARGS__))

static bool sum(void *handle)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; round < 10; round++) {
        int total = rank + round;
        CALL(MPI_Allreduce, MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (total != size * round + size * (size - 1) / 2)
            return false;
    }
    /* No collective of pgshim's takes Fortran's logicals. */
    int before = rank == 0;
    CALL(MPI_Scan, MPI_IN_PLACE, &before, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD);
    return before;
}

bool step(const char *word, void *handle)
{
    if (strcmp(word, "init") == 0)
        return CALL(MPI_Init, NULL, NULL) == MPI_SUCCESS;
    if (strcmp(word, "hidden-init") == 0)
        return PMPI_Init(NULL, NULL) == MPI_SUCCESS;
    if (strcmp(word, "end") == 0)
        return CALL(MPI_Finalize, ) == MPI_SUCCESS;
    return strcmp(word, "sum") == 0 && sum(handle);
}
