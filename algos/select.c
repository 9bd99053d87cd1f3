#include "algos/select.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "algos/nodes/nodes.h"
#include "algos/shm/shm.h"

static bool runs_anything(const struct pgs_op *op, const struct pgs_facts *facts)
{
    (void)op;
    (void)facts;
    return true;
}

const struct pgs_algorithm pgs_algorithm_host = {
    .name = "host", .path = PGS_PATH_HOST, .can_run = runs_anything};

const struct pgs_algorithm *const pgs_algorithms[] = {
    &pgs_shm_alone,       &pgs_shm_eager,
    &pgs_shm_tree,        &pgs_shm_relay,
    &pgs_shm_stream,      &pgs_shm_fold,
    &pgs_shm_split,       &pgs_shm_direct,
    &pgs_shm_single_copy, &pgs_nodes_barrier,
    &pgs_nodes_bcast,     &pgs_nodes_leaders,
    &pgs_nodes_lanes,     &pgs_nodes_reduce_scatter,
    &pgs_nodes_gather,    &pgs_nodes_scatter,
    &pgs_nodes_allgather, &pgs_nodes_allgather_lanes,
    &pgs_nodes_alltoall,  &pgs_nodes_alltoallv,
    &pgs_algorithm_host,  NULL,
};

#define ON(coll) PGS_COLL_BIT(PGS_##coll)
#define ALL (PGS_COLL_BIT(PGS_COLLS) - 1)
#define SUMS (ON(REDUCE) | ON(ALLREDUCE))
#define DEALT_SUMS (ON(REDUCE_SCATTER_BLOCK) | ON(REDUCE_SCATTER))
#define ALLGATHERS (ON(ALLGATHER) | ON(ALLGATHERV))
#define MANY INT_MAX
#define HUGE SIZE_MAX
#define KIB PGS_KIB
#define MIB PGS_MIB
#define ANY PGS_WHEN_ANY
#define YES PGS_WHEN_YES
#define NO PGS_WHEN_NO

/* clang-format off */
static const struct pgs_rule built_in_rules[] = {
    /* collectives             ranks      bytes               nodes crowded */
    {ALL,                      1, 1,      0, HUGE,            NO,  ANY, &pgs_shm_alone},

    /* With many ranks, all reading from all is quadratic. But a level of a tree costs ranks that
     * share CPUs a context switch. */
    {ON(BARRIER) | ON(ALLREDUCE), 17, MANY,  0, 256,             NO,  NO,  &pgs_shm_tree},
    {ON(BCAST),                17, MANY,  KIB, HUGE,          NO,  NO,  &pgs_shm_relay},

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
    {ON(REDUCE),               3, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_split},

    /* Whatever fits a slot goes at once, unless a pipeline would let the readers start early. */
    {ON(BCAST) | ON(SCATTER),  2, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_stream},
    {ON(REDUCE),               2, MANY,   16 * KIB, HUGE,     NO,  NO,  &pgs_shm_fold},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_eager},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_stream},
    {ALL,                      2, MANY,   0, HUGE,            NO,  ANY, &pgs_shm_fold},

    /* Across nodes. One leader for each sends the fewest messages, and a lane for each rank shares
     * the work. Merging an alltoall's blocks adds copies, so large ones go to the host. */
    {ON(BARRIER),              2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_barrier},
    {ON(BCAST),                2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_bcast},
    {SUMS,                     2, MANY,   32 * KIB, HUGE,     YES, ANY, &pgs_nodes_lanes},
    {DEALT_SUMS,               2, MANY,   256, HUGE,          YES, ANY, &pgs_nodes_reduce_scatter},
    {DEALT_SUMS,               256, MANY, 32, HUGE,           YES, ANY, &pgs_nodes_reduce_scatter},
    {SUMS | DEALT_SUMS,        2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_leaders},
    {ON(GATHER),               2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_gather},
    {ON(SCATTER),              2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_scatter},
    {ALLGATHERS,               2, MANY,   8 * KIB, HUGE,      YES, ANY, &pgs_nodes_allgather_lanes},
    {ON(ALLGATHER),            2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_allgather},
    {ON(ALLTOALL),             2, MANY,   0, KIB,             YES, ANY, &pgs_nodes_alltoall},
    {ON(ALLTOALLV),            2, MANY,   0, HUGE,            YES, ANY, &pgs_nodes_alltoallv},
};
/* clang-format on */

static struct {
    const struct pgs_rule *rules;
    size_t count;
    const struct pgs_algorithm *forced;
    bool reproducible;
} site;

const struct pgs_algorithm *pgs_algorithm_named(const char *name)
{
    for (const struct pgs_algorithm *const *algorithm = pgs_algorithms; *algorithm; algorithm++)
        if (strcasecmp((*algorithm)->name, name) == 0)
            return *algorithm;
    return NULL;
}

bool pgs_forced_algorithm(const char *name, const struct pgs_algorithm **forced,
                          struct pgs_error *error)
{
    *forced = pgs_algorithm_named(name);
    if (*forced || name[0] == '\0')
        return true;
    char names[PGS_ERROR_TEXT] = "";
    for (const struct pgs_algorithm *const *algorithm = pgs_algorithms; *algorithm; algorithm++) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s", length > 0 ? ", " : "",
                 (*algorithm)->name);
    }
    return pgs_fail(error, PGS_ERR_INVALID, "PGSHIM_ALGORITHM=%.60s is not valid; use one of %s",
                    name, names);
}

const struct pgs_rule *pgs_select_built_in(size_t *count)
{
    *count = PGS_COUNT_OF(built_in_rules);
    return built_in_rules;
}

void pgs_select_configure(const struct pgs_rule *rules, size_t count,
                          const struct pgs_algorithm *forced, bool reproducible)
{
    site.rules = rules;
    site.count = count;
    site.forced = forced;
    site.reproducible = reproducible;
}

static bool holds(enum pgs_when when, bool fact)
{
    return when == PGS_WHEN_ANY || (when == PGS_WHEN_YES) == fact;
}

static bool covers(const struct pgs_rule *rule, const struct pgs_op *op,
                   const struct pgs_facts *facts)
{
    return (rule->colls & PGS_COLL_BIT(op->coll)) && facts->size >= rule->min_ranks &&
           facts->size <= rule->max_ranks && op->bytes >= rule->min_bytes &&
           op->bytes <= rule->max_bytes && holds(rule->multi_node, facts->nodes > 1) &&
           holds(rule->crowded, facts->crowded);
}

static bool suits(const struct pgs_algorithm *algorithm, const struct pgs_op *op,
                  const struct pgs_facts *facts, bool host_allowed)
{
    return (host_allowed || algorithm != &pgs_algorithm_host) && algorithm->can_run(op, facts);
}

/* With one rank on each node there is no memory to share, and nothing to merge. These three stay
 * with pgshim all the same, because MPICH 4.0 gets some of their calls wrong. */
static bool has_nothing_to_gain(const struct pgs_op *op, const struct pgs_facts *facts)
{
    const unsigned kept = ON(REDUCE) | ON(REDUCE_SCATTER) | ON(ALLGATHERV);
    return facts->nodes > 1 && facts->nodes == facts->size && !(kept & PGS_COLL_BIT(op->coll));
}

static const struct pgs_algorithm *choose(const struct pgs_op *op, const struct pgs_facts *facts,
                                          bool host_allowed)
{
    if (site.forced && suits(site.forced, op, facts, host_allowed))
        return site.forced;
    for (size_t i = 0; i < site.count + PGS_COUNT_OF(built_in_rules); i++) {
        if (i == site.count && host_allowed && has_nothing_to_gain(op, facts))
            break;
        const struct pgs_rule *rule =
            i < site.count ? &site.rules[i] : &built_in_rules[i - site.count];
        if (covers(rule, op, facts) && suits(rule->algorithm, op, facts, host_allowed))
            return rule->algorithm;
    }
    return &pgs_algorithm_host;
}

bool pgs_must_not_use_host(const struct pgs_op *op)
{
    if (!pgs_coll_reduces(op->coll))
        return false;
    /* MPICH 4.0 and Open MPI 4.1 compare some unsigned types as signed. */
    bool is_unsigned = op->reduction.elem >= PGS_U8 && op->reduction.elem <= PGS_U64;
    bool compares = op->reduction.op == PGS_MIN || op->reduction.op == PGS_MAX;
    return site.reproducible || (is_unsigned && compares);
}

const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return choose(op, facts, !pgs_must_not_use_host(op));
}

const struct pgs_algorithm *pgs_select_shm(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return choose(op, facts, false);
}
