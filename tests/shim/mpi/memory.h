/* The kinds of memory that a buffer may lie in. */
#ifndef PGS_TESTS_SHIM_MPI_MEMORY_H
#define PGS_TESTS_SHIM_MPI_MEMORY_H

#include <stddef.h>

struct memory {
    const char *name;
    void *(*allocate)(size_t bytes);
    void (*release)(void *buffer);
    void (*upload)(void *buffer, const void *from, size_t bytes);
    void (*download)(void *to, const void *buffer, size_t bytes);
};

/* From malloc, and shared memory from MPI_Alloc_mem. */
extern const struct memory heap_memory, mpi_memory;

#endif
