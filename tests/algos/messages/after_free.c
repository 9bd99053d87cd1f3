#include "tests/algos/messages/after_free.h"

#include <mpi.h>
#include <stddef.h>

static void (*pending)(void);

void after_next_free(void (*action)(void))
{
    pending = action;
}

__attribute__((visibility("default"))) int MPI_Comm_free(MPI_Comm *comm)
{
    void (*action)(void) = pending;
    pending = NULL;
    const int code = PMPI_Comm_free(comm);
    if (action)
        action();
    return code;
}
