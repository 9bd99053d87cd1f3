/* The pool that the requests of messages come from, since malloc would cost as much as a message.
 * Each has a number, from which the MPI door makes its handle. The pool never shrinks. */
#ifndef PGS_CORE_ENGINE_REQUEST_POOL_H
#define PGS_CORE_ENGINE_REQUEST_POOL_H

#include "core/engine/lock.h"
#include "core/engine/request.h"

/* A request, and room for what a door keeps behind it. */
struct pgs_pooled {
    alignas(PGS_CACHE_LINE) struct pgs_request request;
    char door[32];
};

/* Block k holds the numbers from PGS_POOL_FIRST << k up to twice that. */
#define PGS_POOL_FIRST_BITS 4
#define PGS_POOL_FIRST (1U << PGS_POOL_FIRST_BITS)
#define PGS_POOL_BLOCKS 22

struct pgs_request_pool {
    struct pgs_request *spare; /* under pgs_lock */
    _Atomic uint32_t end;      /* of the numbers in use; its release publishes the blocks */
    struct pgs_pooled *blocks[PGS_POOL_BLOCKS];
};

extern struct pgs_request_pool pgs_request_pool;

PGS_COLD struct pgs_request *pgs_request_pool_grow(void);

/* A request with one reference that is yet to be described, or NULL for lack of memory. `tally`, if
 * not NULL, counts it under pgs_lock until it is back in the pool. */
PGS_INLINE struct pgs_request *pgs_request_take(size_t *tally)
{
    pgs_lock();
    struct pgs_request *request =
        pgs_request_pool.spare ? pgs_request_pool.spare : pgs_request_pool_grow();
    if (PGS_LIKELY(request)) {
        pgs_request_pool.spare = request->next;
        request->tally = tally;
        if (tally)
            ++*tally;
        atomic_store_explicit(&request->references, 1, memory_order_relaxed);
        atomic_store_explicit(&request->state, PGS_REQUEST_CLAIMED, memory_order_relaxed);
        request->listed = request->forsaken = false;
    }
    pgs_unlock();
    return request;
}

/* Needs pgs_lock. */
PGS_INLINE void pgs_request_put_back(struct pgs_request *request)
{
    if (request->tally)
        --*request->tally;
    atomic_store_explicit(&request->references, 0, memory_order_relaxed);
    request->next = pgs_request_pool.spare;
    pgs_request_pool.spare = request;
}

/* pgs_request_release for a request that is done and was never listed. */
PGS_INLINE void pgs_request_return(struct pgs_request *request)
{
    pgs_lock();
    pgs_request_put_back(request);
    pgs_unlock();
}

/* NULL unless a request of that number has been taken. */
PGS_INLINE struct pgs_request *pgs_request_numbered(uint32_t number)
{
    if (number < PGS_POOL_FIRST ||
        number >= atomic_load_explicit(&pgs_request_pool.end, memory_order_acquire))
        return NULL;
    int top_bit = 31 - __builtin_clz(number);
    struct pgs_pooled *block = pgs_request_pool.blocks[top_bit - PGS_POOL_FIRST_BITS];
    struct pgs_request *request = &block[number - (1U << top_bit)].request;
    return atomic_load_explicit(&request->references, memory_order_relaxed) ? request : NULL;
}

#endif
