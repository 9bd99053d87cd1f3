/* MPICH before 4.3 has no hook in its progress loop, but that loop calls UCX, so pgshim stands in
 * between. UCX also tells whether a turn did anything, which no MPI call does. */
#include "core/engine/hook.h"
#include "core/engine/transport.h"
#include "core/host/host.h"

/* A process may hold several copies of UCX, each loaded privately. */
static void *find_in_ucx(const char *name)
{
    struct pgs_object host;
    struct pgs_object ucx;
    if (!pgs_next_global_symbol(name) && pgs_find_host(&host) &&
        pgs_object_defining_for(&host, name, &ucx))
        return pgs_object_symbol(&ucx, name);
    return pgs_next_symbol(name);
}

PGS_INLINE unsigned turn_ucx(void *worker)
{
    unsigned (*next)(void *) = PGS_HOST_ADDRESS("ucp_worker_progress", find_in_ucx);
    return next(worker);
}

__attribute__((noinline)) static unsigned turn_with_hook(void *worker)
{
    unsigned events = turn_ucx(worker);
    pgs_hook_turn(events > 0);
    return events;
}

PGS_EXPORT unsigned ucp_worker_progress(void *worker)
{
    return pgs_blocked_now || pgs_transport ? turn_with_hook(worker) : turn_ucx(worker);
}
