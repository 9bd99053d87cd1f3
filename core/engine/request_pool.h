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

struct pgs_request_pool {
    struct pgs_request *spare; /* under pgs_lock */
    /* Numbers run from 1 up to `end`, whose release publishes the table. A table that is replaced
     * stays valid. */
    _Atomic uint32_t end;
    struct pgs_request **_Atomic by_number;
};

#define PGS_MOST_POOLED (1U << 26)

extern struct pgs_request_pool pgs_request_pool;

PGS_COLD struct pgs_request *pgs_request_pool_grow(void);

/* A request with one reference that is yet to be described, or NULL for lack of memory. `tally`, if
 * not NULL, counts it under pgs_lock until it is back in the pool. */
PGS_INLINE struct pgs_request *pgs_request_take_locked(size_t *tally)
{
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
    return request;
}

/* The same for a caller without the lock. */
PGS_INLINE struct pgs_request *pgs_request_take(size_t *tally)
{
    pgs_lock();
    struct pgs_request *request = pgs_request_take_locked(tally);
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
    if (number - 1 >= atomic_load_explicit(&pgs_request_pool.end, memory_order_acquire))
        return NULL;
    struct pgs_request *request =
        atomic_load_explicit(&pgs_request_pool.by_number, memory_order_acquire)[number];
    return atomic_load_explicit(&request->references, memory_order_relaxed) ? request : NULL;
}

#endif
