#include "tests/shim/mpi/memory.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/mpi_suite.h"

static void copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void *mpi_allocate(size_t bytes)
{
    void *buffer;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "pgshim_shared", "true");
    ck_assert_int_eq(MPI_Alloc_mem((MPI_Aint)bytes, hints, &buffer), MPI_SUCCESS);
    MPI_Info_free(&hints);
    return buffer;
}

static void mpi_release(void *buffer)
{
    ck_assert_int_eq(MPI_Free_mem(buffer), MPI_SUCCESS);
}

const struct memory heap_memory = {"heap", test_alloc, free, copy, copy};
const struct memory mpi_memory = {"MPI_Alloc_mem", mpi_allocate, mpi_release, copy, copy};
