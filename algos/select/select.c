#include "algos/select/select.h"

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

static struct pgs_policy policy;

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

void pgs_select_configure(const struct pgs_policy *chosen)
{
    policy = *chosen;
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

/* Narrows a choice down. */
typedef bool filter(const struct pgs_algorithm *algorithm);

static bool is_any(const struct pgs_algorithm *algorithm)
{
    (void)algorithm;
    return true;
}

static bool is_own(const struct pgs_algorithm *algorithm)
{
    return algorithm != &pgs_algorithm_host;
}

static bool is_pipeline(const struct pgs_algorithm *algorithm)
{
    return algorithm == &pgs_shm_stream || algorithm == &pgs_shm_fold ||
           algorithm == &pgs_shm_split;
}

static const struct pgs_algorithm *look_up(struct pgs_rules table, const struct pgs_op *op,
                                           const struct pgs_facts *facts, filter *allowed)
{
    for (size_t i = 0; i < table.count; i++) {
        const struct pgs_rule *rule = &table.rules[i];
        if (covers(rule, op, facts) && allowed(rule->algorithm) &&
            rule->algorithm->can_run(op, facts))
            return rule->algorithm;
    }
    return NULL;
}

/* With one rank on each node there is no memory to share, and nothing to merge. These three stay
 * with pgshim all the same, because MPICH 4.0 gets some of their calls wrong. */
static bool has_nothing_to_gain(const struct pgs_op *op, const struct pgs_facts *facts)
{
    const unsigned kept =
        PGS_COLL_BIT(PGS_REDUCE) | PGS_COLL_BIT(PGS_REDUCE_SCATTER) | PGS_COLL_BIT(PGS_ALLGATHERV);
    return facts->nodes > 1 && facts->nodes == facts->size && !(kept & PGS_COLL_BIT(op->coll));
}

static const struct pgs_algorithm *choose(const struct pgs_op *op, const struct pgs_facts *facts,
                                          filter *allowed)
{
    if (policy.forced && allowed(policy.forced) && policy.forced->can_run(op, facts))
        return policy.forced;
    const struct pgs_algorithm *found = look_up(policy.site, op, facts, allowed);
    if (!found && allowed(&pgs_algorithm_host) && has_nothing_to_gain(op, facts))
        return &pgs_algorithm_host;
    if (!found)
        found = look_up(policy.cpu, op, facts, allowed);
    if (!found)
        found = look_up(pgs_built_in_rules, op, facts, allowed);
    return found ? found : &pgs_algorithm_host;
}

bool pgs_must_not_use_host(const struct pgs_op *op)
{
    if (!pgs_coll_reduces(op->coll))
        return false;
    /* MPICH 4.0 and Open MPI 4.1 compare some unsigned types as signed. */
    bool is_unsigned = op->reduction.elem >= PGS_U8 && op->reduction.elem <= PGS_U64;
    bool compares = op->reduction.op == PGS_MIN || op->reduction.op == PGS_MAX;
    return policy.reproducible || (is_unsigned && compares);
}

const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return choose(op, facts, pgs_must_not_use_host(op) ? is_own : is_any);
}

const struct pgs_algorithm *pgs_select_shm(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return choose(op, facts, is_own);
}

const struct pgs_algorithm *pgs_select_pipeline(const struct pgs_op *op,
                                                const struct pgs_facts *facts)
{
    return choose(op, facts, is_pipeline);
}
