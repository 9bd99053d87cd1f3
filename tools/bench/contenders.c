#include "tools/bench/contenders.h"

#include <dlfcn.h>
#include <string.h>

#include "tools/bench/ranks.h"

/* An MPI without pgshim ignores the hint. */
static void *allocate(int (*alloc_mem)(MPI_Aint, MPI_Info, void *), size_t bytes)
{
    void *memory = NULL;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "pgshim_shared", "true");
    alloc_mem((MPI_Aint)bytes, hints, &memory);
    MPI_Info_free(&hints);
    return memory;
}

#define CONTENDER(name, MPI)                                                                     \
    static void run_##name(const struct bench_call *call, const void *context)                   \
    {                                                                                            \
        (void)context;                                                                           \
        float *in = call->send, *out = call->recv;                                               \
        int n = call->count, root = call->root;                                                  \
        switch (call->coll) {                                                                    \
        case BENCH_BCAST:                                                                        \
            MPI##Bcast(root == bench_ranks.rank ? in : out, n, MPI_FLOAT, root, MPI_COMM_WORLD); \
            break;                                                                               \
        case BENCH_REDUCE:                                                                       \
            MPI##Reduce(in, out, n, MPI_FLOAT, MPI_SUM, root, MPI_COMM_WORLD);                   \
            break;                                                                               \
        case BENCH_ALLREDUCE:                                                                    \
            MPI##Allreduce(in, out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);                      \
            break;                                                                               \
        case BENCH_GATHER:                                                                       \
            MPI##Gather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, root, MPI_COMM_WORLD);              \
            break;                                                                               \
        case BENCH_SCATTER:                                                                      \
            MPI##Scatter(in, n, MPI_FLOAT, out, n, MPI_FLOAT, root, MPI_COMM_WORLD);             \
            break;                                                                               \
        case BENCH_ALLGATHER:                                                                    \
            MPI##Allgather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);                 \
            break;                                                                               \
        case BENCH_ALLTOALL:                                                                     \
            MPI##Alltoall(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);                  \
            break;                                                                               \
        case BENCH_REDUCE_SCATTER_BLOCK:                                                         \
            MPI##Reduce_scatter_block(in, out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);           \
            break;                                                                               \
        default:                                                                                 \
            MPI##Barrier(MPI_COMM_WORLD);                                                        \
        }                                                                                        \
    }                                                                                            \
                                                                                                 \
    static void *allocate_##name(size_t bytes)                                                   \
    {                                                                                            \
        return allocate(MPI##Alloc_mem, bytes);                                                  \
    }                                                                                            \
                                                                                                 \
    static void release_##name(void *memory)                                                     \
    {                                                                                            \
        MPI##Free_mem(memory);                                                                   \
    }                                                                                            \
                                                                                                 \
    const struct bench_contender bench_##name = {#name, run_##name,                              \
                                                 .allocator = {allocate_##name, release_##name}};

CONTENDER(pgshim, MPI_)
CONTENDER(host, PMPI_)

bool bench_has_pgshim(void)
{
    Dl_info symbol;
    const char *(*host_version)(void) = dlsym(RTLD_DEFAULT, "pg_host_version");
    return host_version && host_version() &&
           dladdr(dlsym(RTLD_DEFAULT, "MPI_Allreduce"), &symbol) &&
           strstr(symbol.dli_fname, "libpgshim");
}
