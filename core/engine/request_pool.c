#include "core/engine/request_pool.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

struct pgs_request_pool pgs_request_pool;

/* No request has the number 0, so that place keeps the previous table from being lost. */
static bool make_room(struct pgs_request_pool *pool)
{
    static uint32_t capacity;
    if (pool->end + 1 < capacity)
        return true;
    const uint32_t more = capacity ? 2 * capacity : FIRST_CAPACITY;
    struct pgs_request **table =
        more <= PGS_MOST_POOLED ? calloc(more, sizeof(struct pgs_request *)) : NULL;
    if (!table)
        return false;
    if (capacity)
        memcpy((void *)table, (void *)pool->by_number, capacity * sizeof(struct pgs_request *));
    table[0] = (struct pgs_request *)pool->by_number;
    pool->by_number = table;
    capacity = more;
    return true;
}

struct pgs_request *pgs_request_pool_grow(void)
{
    struct pgs_request_pool *pool = &pgs_request_pool;
    struct pgs_pooled *pooled =
        make_room(pool) ? aligned_alloc(PGS_CACHE_LINE, sizeof *pooled) : NULL;
    if (!pooled)
        return NULL;
    struct pgs_request *request = &pooled->request;
    request->number = pool->end + 1;
    request->next = NULL;
    atomic_init(&request->references, 0);
    pool->by_number[request->number] = request;
    pool->end = request->number;
    return request;
}
