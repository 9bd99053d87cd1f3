#include "core/engine/request_pool.h"

#include <stdlib.h>

struct pgs_request_pool pgs_request_pool = {.end = PGS_POOL_FIRST};

/* One request at a time, so that a large block's pages stay untouched until they are needed. */
struct pgs_request *pgs_request_pool_grow(void)
{
    struct pgs_request_pool *pool = &pgs_request_pool;
    const uint32_t number = pool->end;
    const int top_bit = 31 - __builtin_clz(number);
    const uint32_t first = 1U << top_bit;
    if (top_bit - PGS_POOL_FIRST_BITS == PGS_POOL_BLOCKS)
        return NULL;
    struct pgs_pooled **block = &pool->blocks[top_bit - PGS_POOL_FIRST_BITS];
    if (!*block && !(*block = aligned_alloc(PGS_CACHE_LINE, first * sizeof **block)))
        return NULL;
    struct pgs_request *request = &(*block)[number - first].request;
    request->number = number;
    request->next = NULL;
    atomic_init(&request->references, 0);
    atomic_store_explicit(&pool->end, number + 1, memory_order_release);
    return request;
}
