/* How programs ask whether their MPI takes device buffers. The answer is the host's unless the user
 * opts in, because a program that hears yes may stop staging in its own, perhaps better, way. */
#include "core/settings/settings.h"
#include "shim/mpi/call.h"
#include "shim/runtime.h"

/* Programs also ask before MPI_Init. */
static bool user_opted_in(void)
{
    const struct pgs_settings settings = pgs_running ? pgs_settings : pgs_settings_preview();
    return settings.cuda_aware && !settings.disable;
}

PGS_EXPORT int MPIX_Query_cuda_support(void)
{
    struct pgs_object host;
    if (user_opted_in() && pgs_find_host(&host) && pgs_abi_of(&host) == pgs_built_abi)
        return 1;
    int (*query)(void) = pgs_next_symbol("MPIX_Query_cuda_support");
    return query ? query() : 0;
}

#ifdef MPIX_GPU_SUPPORT_CUDA
PGS_INTERPOSE(MPIX_GPU_query_support)(int kind, int *supported)
{
    if (kind == MPIX_GPU_SUPPORT_CUDA && supported && user_opted_in()) {
        *supported = 1;
        return MPI_SUCCESS;
    }
    __typeof__(&MPIX_GPU_query_support) query =
        PGS_HOST_ADDRESS("MPIX_GPU_query_support", pgs_host_next_symbol);
    return query(kind, supported);
}
#endif
