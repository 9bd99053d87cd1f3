/* Buffers that the node's other ranks can map. */
#include <stdlib.h>

#include "core/shm/heap.h"
#include "shim/pg/group.h"

pg_status pg_alloc(size_t bytes, void **memory)
{
    struct pgs_caller caller = {__func__, NULL};
    if (!memory)
        return PGS_PG_INVALID(caller, "`memory` is NULL");
    *memory = NULL;
    if (bytes <= PTRDIFF_MAX) {
        size_t rounded = pgs_round_up(pgs_max(bytes, 1), PGS_CACHE_LINE);
        if (pg_is_initialized())
            *memory = pgs_heap_alloc(rounded);
        if (!*memory)
            *memory = aligned_alloc(PGS_CACHE_LINE, rounded);
    }
    return *memory ? PG_OK : PGS_PG_FAIL(PG_ERR_NO_MEMORY, caller, "cannot get %zu bytes", bytes);
}

void pg_free(void *memory)
{
    if (memory && !pgs_heap_free(memory))
        free(memory);
}
