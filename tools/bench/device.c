/* The collectives on device buffers: through pgshim; by hand (copy out, the host MPI, copy in); and
 * through plain NCCL. Local rank r uses device r modulo their number. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/settings/settings.h"
#include "gpu/clique.h"
#include "gpu/driver.h"
#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"

#ifdef PGS_HAVE_NCCL
#include "gpu/nccl_library.h"
#endif

static void *driver;

static void *symbol(const char *name)
{
    void *function = dlsym(driver, name);
    if (!function)
        bench_fail("the CUDA driver lacks %s", name);
    return function;
}

static void require(CUresult result, const char *function)
{
    struct pgs_error error;
    if (!pgs_driver_ok(result, function, &error))
        bench_fail("--device: %s", error.text);
}

#define CUDA(function, ...)                             \
    do {                                                \
        static __typeof__(&function) found_;            \
        if (!found_)                                    \
            found_ = symbol(PGS_SYMBOL_NAME(function)); \
        require(found_(__VA_ARGS__), #function);        \
    } while (0)

/* A buffer on the device, and the pinned one that a careful program would stage it through. */
struct pair {
    CUdeviceptr device;
    void *pinned;
    size_t capacity, bytes;
};

static struct pair input, output;

static void reserve(struct pair *pair, size_t bytes)
{
    pair->bytes = bytes;
    if (bytes <= pair->capacity)
        return;
    if (pair->capacity) {
        CUDA(cuMemFree, pair->device);
        CUDA(cuMemFreeHost, pair->pinned);
    }
    CUDA(cuMemAlloc, &pair->device, bytes);
    CUDA(cuMemHostAlloc, &pair->pinned, bytes, 0);
    pair->capacity = bytes;
}

static void copy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    CUDA(cuMemcpyAsync, to, from, bytes, NULL);
    CUDA(cuStreamSynchronize, NULL);
}

static void upload(const struct bench_call *call, size_t send_bytes, size_t recv_bytes)
{
    reserve(&input, send_bytes);
    reserve(&output, recv_bytes);
    copy(input.device, (uintptr_t)call->send, send_bytes);
    copy(output.device, (uintptr_t)call->recv, recv_bytes);
}

static void download(const struct bench_call *call)
{
    copy((uintptr_t)call->recv, output.device, output.bytes);
}

static void run_pgshim(const struct bench_call *call, const void *context)
{
    (void)context;
    struct bench_call on_device = *call;
    on_device.send = (float *)(uintptr_t)input.device;
    on_device.recv = (float *)(uintptr_t)output.device;
    bench_pgshim.run(&on_device, bench_pgshim.context);
}

static void run_by_hand(const struct bench_call *call, const void *context)
{
    (void)context;
    struct bench_call on_host = *call;
    on_host.send = input.pinned;
    on_host.recv = output.pinned;
    if (bench_send_blocks(call))
        copy((uintptr_t)input.pinned, input.device, input.bytes);
    bench_host.run(&on_host, bench_host.context);
    if (bench_recv_blocks(call))
        copy(output.device, (uintptr_t)output.pinned, output.bytes);
}

#ifdef PGS_HAVE_NCCL

static struct pgs_clique plain; /* a blocking communicator, on the default stream */

static struct pgs_buffer blocks_of(const struct pair *pair, size_t bytes, int blocks)
{
    return (struct pgs_buffer){.base = (char *)(uintptr_t)pair->device,
                               .blocks = blocks,
                               .count = bytes,
                               .type = {.size = 1, .extent = 1}};
}

static void run_nccl(const struct bench_call *call, const void *context)
{
    _Static_assert((int)BENCH_REDUCE_SCATTER_BLOCK == (int)PGS_REDUCE_SCATTER_BLOCK, "one order");
    (void)context;
    size_t bytes = call->count * sizeof(float);
    struct pgs_op op = {.coll = (enum pgs_coll)call->coll,
                        .root = call->root,
                        .reduction = {PGS_F32, PGS_SUM},
                        .bytes = bytes,
                        .send = blocks_of(&input, bytes, bench_send_blocks(call)),
                        .recv = blocks_of(&output, bytes, bench_recv_blocks(call))};
    struct pgs_error error;
    if (!pgs_nccl_issue(&plain, &op, bench_ranks.rank, bench_ranks.size, &error))
        bench_fail("--device: %s", error.text);
    CUDA(cuStreamSynchronize, NULL);
}

static bool start_nccl(bool own_gpu)
{
    struct pgs_error error;
    pgs_settings = pgs_settings_preview();
    bool usable = own_gpu && bench_ranks.size > 1 && pgs_settings.nccl != PGS_SWITCH_OFF &&
                  pgs_clique_load(&error);
    if (bench_max(!usable) > 0)
        return false;
    ncclUniqueId id;
    ncclComm_t comm = NULL;
    if (bench_ranks.rank == 0 && !PGS_NCCL(&error, ncclGetUniqueId, &id))
        bench_fail("--device: %s", error.text);
    PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (!PGS_NCCL(&error, ncclCommInitRankConfig, &comm, bench_ranks.size, id, bench_ranks.rank,
                  NULL))
        bench_fail("--device: %s", error.text);
    plain.comm = comm;
    return true;
}

#endif

/* Returns whether each rank of this node has a GPU of its own. */
static bool use_device(void)
{
    driver = dlopen(PGS_DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!driver || pgs_driver_bind(driver))
        bench_fail("--device needs a driver for CUDA 12 or later: %s", dlerror());
    MPI_Comm node;
    int local_rank = 0;
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_rank(node, &local_rank);
    PMPI_Comm_free(&node);
    int count = 0;
    CUdevice device = 0;
    CUcontext context = NULL;
    CUDA(cuInit, 0);
    CUDA(cuDeviceGetCount, &count);
    CUDA(cuDeviceGet, &device, count > 0 ? local_rank % count : 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, device);
    CUDA(cuCtxSetCurrent, context);
    return count >= bench_ranks.on_this_node;
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    struct bench_contender contenders[3] = {{.name = "pgshim", .run = run_pgshim},
                                            {.name = "copy+mpi", .run = run_by_hand}};
    int count = 2;
    bool own_gpu __attribute__((unused)) = use_device();
#ifdef PGS_HAVE_NCCL
    if (start_nccl(own_gpu))
        contenders[count++] = (struct bench_contender){.name = "nccl", .run = run_nccl};
#endif
    for (int i = 0; i < count; i++) {
        contenders[i].upload = upload;
        contenders[i].download = download;
    }
    struct bench_options chosen = *options;
    chosen.collectives &= ~(1U << BENCH_BARRIER);
    chosen.mpi_memory = false;
    bool standin = dlsym(driver, "standin_read_log");
    if (standin) { /* only check the results */
        chosen.rounds = 0;
        chosen.size_count = 1;
        chosen.seconds = 0;
    }
    bench_collectives(&chosen, contenders, count, results);
#ifdef PGS_HAVE_NCCL
    if (plain.comm)
        pgs_nccl.ncclCommDestroy(plain.comm);
#endif
    bench_sync();
    if (standin)
        bench_fail("--device: this CUDA driver is the tests' stand-in, whose times mean nothing; "
                   "all %d contenders gave right results",
                   count);
}

const struct bench_mode bench_device_mode = {
    .name = "device",
    .help = "the collectives on GPU buffers, beside copying by hand and beside NCCL",
    .sizes = "1K,32K,1M,16M",
    .run = run,
};
