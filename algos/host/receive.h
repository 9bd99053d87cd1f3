/* Posts a receive so that the host returns its errors, and leaves the program's handlers alone. */
#ifndef PGS_ALGOS_HOST_RECEIVE_H
#define PGS_ALGOS_HOST_RECEIVE_H

#include "algos/host/bytes.h"
#include "core/engine/team.h"

struct pgs_receive_arguments {
    void *buffer;
    struct pgs_host_bytes bytes;
    int source, tag; /* the host's */
};

/* A team's last persistent request, kept because loops repeat their receives. Zero it first. */
struct pgs_receive_cache {
    atomic_bool taken;   /* by one receive, from its posting to its end; guards the rest */
    MPI_Request request; /* or 0 */
    struct pgs_receive_arguments arguments;
};

enum pgs_receive_kind {
    PGS_RECEIVE_PLAIN,
    PGS_RECEIVE_PERSISTENT,
    PGS_RECEIVE_CACHED
};

/* Returns the host's error code. In a team of one, no other thread may post meanwhile.
 * pgs_receive_end follows once MPI_Test has ended the request. */
int pgs_receive_post(const struct pgs_team *team, const struct pgs_receive_arguments *arguments,
                     MPI_Request *request, enum pgs_receive_kind *kind);

static inline void pgs_receive_end(struct pgs_receive_cache *cache, MPI_Request *request,
                                   enum pgs_receive_kind kind)
{
    if (kind == PGS_RECEIVE_CACHED)
        atomic_store_explicit(&cache->taken, false, memory_order_release);
    else if (kind == PGS_RECEIVE_PERSISTENT)
        PMPI(Request_free)(request);
}

void pgs_receive_cache_free(struct pgs_receive_cache *cache);

#endif
