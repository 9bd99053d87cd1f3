/* Posts a receive so that the host returns its errors, and leaves the program's handlers alone. */
#ifndef PGS_SHIM_PG_RECEIVE_H
#define PGS_SHIM_PG_RECEIVE_H

#include "core/engine/team.h"
#include "shim/pg/stretch.h"

struct pgs_receive_arguments {
    void *buffer;
    struct pgs_stretch stretch;
    int source, tag; /* the host's */
};

/* A group's last persistent request, kept because loops repeat their receives. Zero it first. */
struct pgs_receive_cache {
    atomic_bool taken;   /* by one receive, from its posting to its end; guards the rest */
    MPI_Request request; /* or 0 */
    struct pgs_receive_arguments arguments;
};

enum pgs_request_kind {
    PGS_REQUEST_PLAIN,
    PGS_REQUEST_PERSISTENT,
    PGS_REQUEST_CACHED
};

/* Returns the host's error code. In a team of one the caller must keep other threads from posting
 * meanwhile. pgs_receive_end follows once MPI_Test has ended the request. */
int pgs_receive_post(struct pgs_receive_cache *cache, const struct pgs_team *team,
                     const struct pgs_receive_arguments *arguments, MPI_Request *request,
                     enum pgs_request_kind *kind);

static inline void pgs_receive_end(struct pgs_receive_cache *cache, MPI_Request *request,
                                   enum pgs_request_kind kind)
{
    if (kind == PGS_REQUEST_CACHED)
        atomic_store_explicit(&cache->taken, false, memory_order_release);
    else if (kind == PGS_REQUEST_PERSISTENT)
        PMPI(Request_free)(request);
}

void pgs_receive_cache_free(struct pgs_receive_cache *cache);

#endif
