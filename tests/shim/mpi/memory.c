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
    ck_assert_int_eq(MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &buffer), MPI_SUCCESS);
    return buffer;
}

static void mpi_release(void *buffer)
{
    ck_assert_int_eq(MPI_Free_mem(buffer), MPI_SUCCESS);
}

const struct memory heap_memory = {"heap", test_alloc, free, copy, copy};
const struct memory mpi_memory = {"MPI_Alloc_mem", mpi_allocate, mpi_release, copy, copy};
