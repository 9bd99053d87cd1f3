/* Each path costs a latency plus bytes over a bandwidth. The figures are estimates for PCIe 4,
 * third generation NVLink and a 100 Gbit/s network; none was measured. Times are in microseconds.
 */
#include "gpu/model.h"

#include "core/float_mode.h"

#define GB_PER_S 1000.0 /* bytes in a microsecond */

struct wire {
    double latency; /* of one hop */
    double bandwidth;
};

/* NCCL between two GPUs. Between packages it has no direct path and goes through host memory. */
static const struct wire nccl_wires[PGS_LINKS] = {
    [PGS_LINK_NVLINK] = {0.6, 100 * GB_PER_S},
    [PGS_LINK_PCIE_SWITCH] = {1.0, 20 * GB_PER_S},
    [PGS_LINK_SAME_PACKAGE] = {1.5, 15 * GB_PER_S},
    [PGS_LINK_ACROSS_PACKAGES] = {2.5, 8 * GB_PER_S},
    [PGS_LINK_ACROSS_NODES] = {5.0, 11 * GB_PER_S},
};

/* Launching a kernel and seeing it end, with the votes before and after. */
static const double nccl_launch = 24;

/* A nonblocking communicator launches from a new thread in each call, which must first be scheduled
 * and given a CUDA context. */
static const double nccl_thread = 25;

/* One copy between a device and pinned memory, until it is seen to end. */
static const struct wire copy = {8, 20 * GB_PER_S};

/* Between ranks: chunks that one device writes and another reads, a reduction by the CPUs, and the
 * host's messages between nodes, which the CPUs must drive. */
static const struct wire shm_chunks = {0.5, 11 * GB_PER_S};
static const struct wire shm_reduction = {0.5, 6 * GB_PER_S};
static const struct wire network = {2.0, 9 * GB_PER_S};

/* What crosses the busiest rank's link in one direction. */
static double traffic_of(enum pgs_coll coll, size_t bytes, int ranks)
{
    double volume = (double)pgs_model_volume(coll, bytes, ranks);
    double others = (double)(ranks - 1) / ranks;
    if (coll == PGS_BCAST || coll == PGS_REDUCE)
        return volume;
    return (coll == PGS_ALLREDUCE ? 2 : 1) * others * volume;
}

/* Down a tree, and for an allreduce up it first. */
static int hops_of(enum pgs_coll coll, int ranks)
{
    int depth = 1;
    while (((size_t)1 << depth) < (size_t)ranks)
        depth++;
    return coll == PGS_ALLREDUCE ? 2 * depth : depth;
}

static double time_over(struct wire wire, enum pgs_coll coll, size_t bytes, int ranks)
{
    return hops_of(coll, ranks) * wire.latency + traffic_of(coll, bytes, ranks) / wire.bandwidth;
}

static double staged_time(enum pgs_coll coll, size_t bytes, int ranks, enum pgs_link link)
{
    bool remote = link == PGS_LINK_ACROSS_NODES;
    bool reduces = pgs_coll_reduces(coll);
    bool pipelined = remote ? coll == PGS_ALLTOALL || coll == PGS_ALLTOALLV : !reduces;
    struct wire between = remote ? network : reduces ? shm_reduction : shm_chunks;
    double time = 2 * copy.latency + time_over(between, coll, bytes, ranks);
    if (pipelined)
        return time; /* the copies hide behind the exchange */
    size_t volume = pgs_model_volume(coll, bytes, ranks);
    double exposed = volume > PGS_SLICE ? (double)PGS_SLICE / (double)volume : 1;
    return time + exposed * (double)(volume + bytes) / copy.bandwidth;
}

static __attribute__((noinline)) void estimate(struct pgs_verdict *verdict, enum pgs_coll coll,
                                               size_t bytes, int ranks, enum pgs_link link)
{
    verdict->nccl_us = nccl_thread + nccl_launch + time_over(nccl_wires[link], coll, bytes, ranks);
    verdict->staged_us = staged_time(coll, bytes, ranks, link);
    verdict->nccl = verdict->nccl_us < verdict->staged_us;
    verdict->gain_us = (int64_t)(verdict->staged_us - verdict->nccl_us);
}

struct pgs_verdict pgs_model_choose(enum pgs_coll coll, size_t bytes, int ranks, enum pgs_link link,
                                    enum pgs_switch setting)
{
    if (setting == PGS_SWITCH_OFF)
        return (struct pgs_verdict){.reason = "PGSHIM_NCCL=off"};
    if (link == PGS_LINK_SAME_GPU)
        return (struct pgs_verdict){.reason = "ranks share a GPU"};
    if (setting == PGS_SWITCH_ON)
        return (struct pgs_verdict){.nccl = true, .reason = "PGSHIM_NCCL=on"};
    if (pgs_model_volume(coll, bytes, ranks) < PGS_VOTE_FROM)
        return (struct pgs_verdict){.reason = "too small to vote on"};

    struct pgs_verdict verdict;
    struct pgs_float_mode mode = pgs_float_enter(); /* so that all ranks round alike */
    estimate(&verdict, coll, bytes, ranks, link);
    pgs_float_leave(mode);
    verdict.reason = verdict.nccl ? "NCCL is faster" : "staging is faster";
    return verdict;
}

enum pgs_link pgs_link_worse(enum pgs_link a, enum pgs_link b)
{
    if (a == PGS_LINK_SAME_GPU || b == PGS_LINK_SAME_GPU)
        return PGS_LINK_SAME_GPU;
    return a > b ? a : b;
}
