/* A library that starts MPI in its constructor, which runs before those of preloaded libraries. */
#include <mpi.h>
#include <stddef.h>

__attribute__((constructor)) static void start_mpi(void)
{
    MPI_Init(NULL, NULL);
}
