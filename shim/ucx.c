/* MPICH before 4.3 has no hook in its progress loop, but that loop calls UCX, so pgshim stands in
 * between. UCX also tells whether a turn did anything, which no MPI call does. */
#include <dlfcn.h>

#include "core/engine/hook.h"
#include "core/host/host.h"

static void *find_in_ucx(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    return symbol ? symbol : pgs_loaded_symbol("libucp", name);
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
    return pgs_blocked_now ? turn_with_hook(worker) : turn_ucx(worker);
}
