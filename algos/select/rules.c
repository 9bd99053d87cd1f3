#include "algos/select/rules.h"

#include <limits.h>

#include "algos/host/host.h"
#include "algos/nodes/nodes.h"
#include "algos/shm/shm.h"

#define ON(coll) PGS_COLL_BIT(PGS_##coll)
#define ALL PGS_ALL_COLLS
#define SUMS (ON(REDUCE) | ON(ALLREDUCE))
#define SCATTERED_SUMS (ON(REDUCE_SCATTER_BLOCK) | ON(REDUCE_SCATTER))
#define ALLGATHERS (ON(ALLGATHER) | ON(ALLGATHERV))
#define MANY INT_MAX
#define HUGE SIZE_MAX
#define KIB PGS_KIB
#define MIB PGS_MIB
#define ANY PGS_WHEN_ANY
#define YES PGS_WHEN_YES
#define NO PGS_WHEN_NO

/* clang-format off */
static const struct pgs_rule built_in[] = {
    /* collectives             ranks      bytes               nodes crowded */
    {ALL,                      1, 1,      0, HUGE,            NO,  ANY, &pgs_shm_alone},

    /* With many ranks, all reading from all is quadratic. But a level of a tree costs ranks that
     * share CPUs a context switch. */
    {ON(BARRIER) | ON(ALLREDUCE), 17, MANY,  0, 256,             NO,  NO,  &pgs_shm_tree},
    {ON(BCAST),                17, MANY,  KIB, HUGE,          NO,  NO,  &pgs_shm_relay},

    /* The last rank of a scan reads from all others, where a host may need only log n steps. */
    {PGS_SCANS,                33, MANY,  4 * KIB, HUGE,      NO,  ANY, &pgs_host_collective},

    /* Large enough to pay for a vote on the buffers. The kernel copies half as fast as a rank, so
     * it wins only where a pipeline would leave ranks idle, or would have short pieces. */
    {ON(GATHER) | ON(SCATTER), 2, MANY,   128 * KIB, HUGE,    NO,  ANY, &pgs_shm_single_copy},
    {ON(BCAST),                2, MANY,   128 * KIB, 2 * MIB, NO,  NO,  &pgs_shm_single_copy},
    {ON(ALLTOALL),             2, MANY,   256 * KIB, 2 * MIB, NO,  ANY, &pgs_shm_single_copy},
    {ON(ALLTOALL),             4, MANY,   128 * KIB, HUGE,    NO,  ANY, &pgs_shm_single_copy},
    {ALL,                      2, MANY,   128 * KIB, HUGE,    NO,  ANY, &pgs_shm_direct},

    /* Sharing the arithmetic costs a second hop. */
    {ON(ALLREDUCE),            17, MANY,  0, HUGE,            NO,  NO,  &pgs_shm_split},
    {ON(ALLREDUCE),            3, MANY,   4 * KIB, HUGE,      NO,  ANY, &pgs_shm_split},
    {ON(ALLREDUCE),            2, 2,      16 * KIB, HUGE,     NO,  NO,  &pgs_shm_split},
    {ON(REDUCE),               3, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_split},
    {ON(REDUCE),               3, MANY,   128 * KIB, HUGE,    NO,  YES, &pgs_shm_split},

    /* No rank knows the size. Once they do, large ones follow the rules of an alltoall. */
    {ON(ALLTOALLV) | ON(ALLTOALLW), 2, MANY, 0, HUGE,         NO,  ANY, &pgs_shm_ragged},

    /* Whatever fits a slot goes at once, unless a pipeline would let the readers start early. */
    {ON(BCAST) | ON(SCATTER),  2, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_stream},
    {ON(REDUCE) | PGS_SCANS,   2, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_fold},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_eager},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_stream},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_fold},

    /* Across nodes. One leader for each sends the fewest messages, and a lane for each rank shares
     * the work. Merging an alltoall's blocks adds copies, so large ones go to the host. */
    {ON(BARRIER),              2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_barrier},
    {ON(BCAST),                2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_bcast},
    {SUMS,                     2, MANY,   32 * KIB, HUGE,     YES, ANY, &pgs_nodes_lanes},
    {SCATTERED_SUMS,               2, MANY,   256, HUGE,          YES, ANY, &pgs_nodes_reduce_scatter},
    {SCATTERED_SUMS,               256, MANY, 32, HUGE,           YES, ANY, &pgs_nodes_reduce_scatter},
    {SUMS | SCATTERED_SUMS,        2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_leaders},
    {ON(GATHER),               2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_gather},
    {ON(SCATTER),              2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_scatter},
    {ALLGATHERS,               2, MANY,   8 * KIB, HUGE,      YES, ANY, &pgs_nodes_allgather_lanes},
    {ON(ALLGATHER),            2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_allgather},
    {ON(ALLTOALL),             2, MANY,   0, KIB,             YES, ANY, &pgs_nodes_alltoall},
    {ON(ALLTOALLV),            2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_alltoallv},
};

/* The program's function is slow beside a kernel. Where one operand is the whole vector, as it
 * mostly is in MPI's calls, fold has each rank hold and reduce the inputs of all. */
static const struct pgs_rule for_user_ops[] = {
    {ON(ALLREDUCE),            17, MANY,  0, 2 * KIB,         NO,  NO,  &pgs_shm_tree},
    {PGS_REDUCTIONS,           2, MANY,   0, 2 * KIB,         NO,  ANY, &pgs_shm_eager},
    {SUMS | PGS_SCANS,         9, MANY,   0, HUGE,            NO,  ANY, &pgs_host_collective},
    {PGS_REDUCTIONS,           2, MANY,   0, 32 * KIB,        NO,  ANY, &pgs_shm_eager},
    {SUMS,                     2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_split},
};

/* Ranks in several caches or packages, or too many to share a slot. docs/large-nodes.md has the
 * counts behind the limits. */
static const struct pgs_rule for_groups[] = {
    {ON(ALLREDUCE),            33, MANY,  257, HUGE,          NO,  NO,  &pgs_shm_chain},
    {ON(REDUCE),               33, MANY,  4 * KIB, HUGE,      NO,  NO,  &pgs_shm_chain},
    {SCATTERED_SUMS,           33, MANY,  256, HUGE,          NO,  NO,  &pgs_shm_chain},
    {SUMS,                     2, MANY,   32 * KIB, HUGE,     NO,  NO,  &pgs_shm_chain},
    {SCATTERED_SUMS,           2, MANY,   4 * KIB, HUGE,      NO,  NO,  &pgs_shm_chain},
    {ON(BCAST),                33, MANY,  0, HUGE,            NO,  NO,  &pgs_shm_relay},
    {ON(BCAST),                2, MANY,   32 * KIB, HUGE,     NO,  NO,  &pgs_shm_relay},
};

/* Cores that share a cache can pass lines to each other three times as fast as the kernel copies. */
static const struct pgs_rule for_slow_kernels[] = {
    {ALL,                      2, 2,      128 * KIB, HUGE,    NO,  NO,  &pgs_shm_direct},
    {ON(BCAST),                3, 16,     128 * KIB, HUGE,    NO,  NO,  &pgs_shm_direct},
};
/* clang-format on */

const struct pgs_rules pgs_built_in_rules = {built_in, PGS_COUNT_OF(built_in)};
const struct pgs_rules pgs_grouped_rules = {for_groups, PGS_COUNT_OF(for_groups)};
const struct pgs_rules pgs_user_op_rules = {for_user_ops, PGS_COUNT_OF(for_user_ops)};
const struct pgs_rules pgs_slow_kernel_rules = {for_slow_kernels, PGS_COUNT_OF(for_slow_kernels)};
