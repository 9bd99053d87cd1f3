/* Under PGS_QUIRK_TEST_RAISES_ON_WORLD a receive is persistent, because such a request remembers
 * its communicator. WORLD's handler belongs to the program, and is fatal by default.
 *
 * Under PGS_QUIRK_LONE_PERSISTENT_STAYS, though, a plain request on a communicator of one rank
 * remembers as long as it has to wait, so only a receive whose message has come is persistent. */
#include "algos/host/receive.h"

#include "core/host/quirks.h"

static bool must_persist(const struct pgs_team *team, const struct pgs_receive_arguments *arguments)
{
    int persist = pgs_host_has(PGS_QUIRK_TEST_RAISES_ON_WORLD);
    if (persist && team->facts.size == 1 && pgs_host_has(PGS_QUIRK_LONE_PERSISTENT_STAYS))
        PMPI(Iprobe)(arguments->source, arguments->tag, team->comm, &persist, MPI_STATUS_IGNORE);
    return persist;
}

static bool holds(const struct pgs_receive_cache *cache, const struct pgs_receive_arguments *wanted)
{
    const struct pgs_receive_arguments *held = &cache->arguments;
    return cache->request && held->buffer == wanted->buffer &&
           held->bytes.count == wanted->bytes.count && held->source == wanted->source &&
           held->tag == wanted->tag;
}

static int make_and_start(const struct pgs_team *team, const struct pgs_receive_arguments *given,
                          MPI_Request *request)
{
    int code = PMPI(Recv_init)(given->buffer, given->bytes.count, given->bytes.type, given->source,
                               given->tag, team->comm, request);
    return code == MPI_SUCCESS ? PMPI(Start)(request) : code;
}

static int start_cached(struct pgs_receive_cache *cache, const struct pgs_team *team,
                        const struct pgs_receive_arguments *arguments, MPI_Request *request)
{
    if (holds(cache, arguments)) {
        *request = cache->request;
        return PMPI(Start)(request);
    }
    /* The old one is freed last, when there is nothing to do but wait. */
    int code = make_and_start(team, arguments, request);
    pgs_receive_cache_free(cache);
    if (code == MPI_SUCCESS) {
        cache->request = *request;
        cache->arguments = *arguments;
    }
    return code;
}

int pgs_receive_post(const struct pgs_team *team, const struct pgs_receive_arguments *arguments,
                     MPI_Request *request, enum pgs_receive_kind *kind)
{
    struct pgs_receive_cache *cache = team->receive_cache;
    if (!must_persist(team, arguments)) {
        *kind = PGS_RECEIVE_PLAIN;
        return PMPI(Irecv)(arguments->buffer, arguments->bytes.count, arguments->bytes.type,
                           arguments->source, arguments->tag, team->comm, request);
    }
    if (arguments->bytes.type != MPI_BYTE ||
        atomic_exchange_explicit(&cache->taken, true, memory_order_acquire)) {
        *kind = PGS_RECEIVE_PERSISTENT;
        return make_and_start(team, arguments, request);
    }
    *kind = PGS_RECEIVE_CACHED;
    int code = start_cached(cache, team, arguments, request);
    if (code != MPI_SUCCESS)
        pgs_receive_end(cache, request, *kind);
    return code;
}

void pgs_receive_cache_free(struct pgs_receive_cache *cache)
{
    if (cache->request)
        PMPI(Request_free)(&cache->request);
    cache->request = 0;
}
