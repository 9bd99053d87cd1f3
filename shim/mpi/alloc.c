/* MPI_Alloc_mem hands out memory that the node's other ranks can map. */
#include "core/host/host.h"
#include "core/settings/settings.h"
#include "core/shm/heap.h"
#include "shim/loader/interpose.h"
#include "shim/runtime.h"

#include <string.h>

/* No collective looks for shared buffers below this size, and each would take whole pages. */
#define SMALLEST_SHARED (16 * PGS_KIB)

PGS_INTERPOSE(MPI_Alloc_mem)(MPI_Aint size, MPI_Info info, void *baseptr)
{
    /* Hints may ask for an alignment or a kind of memory that only the host knows. */
    bool suits = pgs_running && !pgs_settings.disable && size >= (MPI_Aint)SMALLEST_SHARED &&
                 info == MPI_INFO_NULL && baseptr;
    void *memory = suits ? pgs_heap_alloc((size_t)size) : NULL;
    if (!memory)
        return NEXT(Alloc_mem)(size, info, baseptr);
    memcpy(baseptr, &memory, sizeof memory);
    return MPI_SUCCESS;
}

PGS_INTERPOSE(MPI_Free_mem)(void *base)
{
    return pgs_heap_free(base) ? MPI_SUCCESS : NEXT(Free_mem)(base);
}
