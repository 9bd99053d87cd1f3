#include "algos/select/select.h"

#include <stdio.h>
#include <string.h>

#include "algos/nodes/nodes.h"
#include "algos/shm/shm.h"
#include "core/settings/values.h"

const struct pgs_algorithm *const pgs_algorithms[] = {
    &pgs_shm_alone,      &pgs_shm_eager,       &pgs_shm_ragged,      &pgs_shm_tree,
    &pgs_shm_relay,      &pgs_shm_stream,      &pgs_shm_fold,        &pgs_shm_split,
    &pgs_shm_chain,      &pgs_shm_direct,      &pgs_shm_single_copy, &pgs_nodes_barrier,
    &pgs_nodes_bcast,    &pgs_nodes_leaders,   &pgs_nodes_lanes,     &pgs_nodes_reduce_scatter,
    &pgs_nodes_gather,   &pgs_nodes_scatter,   &pgs_nodes_allgather, &pgs_nodes_allgather_lanes,
    &pgs_nodes_alltoall, &pgs_nodes_alltoallv, &pgs_host_collective, NULL,
};

static struct pgs_policy policy;

const struct pgs_algorithm *pgs_algorithm_named(const char *name)
{
    for (const struct pgs_algorithm *const *algorithm = pgs_algorithms; *algorithm; algorithm++)
        if (pgs_is_word(name, (*algorithm)->name))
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

static bool covers_team(const struct pgs_rule *rule, enum pgs_coll coll,
                        const struct pgs_facts *facts)
{
    return (rule->colls & PGS_COLL_BIT(coll)) && facts->size >= rule->min_ranks &&
           facts->size <= rule->max_ranks && holds(rule->multi_node, facts->nodes > 1) &&
           holds(rule->crowded, facts->crowded);
}

static bool suits(const struct pgs_algorithm *algorithm, const struct pgs_op *op,
                  const struct pgs_facts *facts, enum pgs_need need)
{
    if (need == PGS_NEED_PIPELINE && algorithm != &pgs_shm_stream && algorithm != &pgs_shm_fold &&
        algorithm != &pgs_shm_split && algorithm != &pgs_shm_chain)
        return false;
    return (need == PGS_NEED_ANY || algorithm != &pgs_host_collective) &&
           algorithm->can_run(op, facts);
}

static const struct pgs_algorithm *look_up(struct pgs_rules table, const struct pgs_op *op,
                                           const struct pgs_facts *facts, enum pgs_need need)
{
    for (const struct pgs_rule *rule = table.rules; table.count > 0; table.count--, rule++)
        if (covers_team(rule, op->coll, facts) && op->bytes >= rule->min_bytes &&
            op->bytes <= rule->max_bytes && suits(rule->algorithm, op, facts, need))
            return rule->algorithm;
    return NULL;
}

const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts,
                                       enum pgs_need need)
{
    if (policy.forced && suits(policy.forced, op, facts, need))
        return policy.forced;
    const struct pgs_algorithm *found = look_up(policy.site, op, facts, need);
    if (op->reduction.op == PGS_USER && found != &pgs_host_collective)
        found = look_up(pgs_user_op_rules, op, facts, need);
    /* With one rank on each node there is no memory to share, and nothing to merge. */
    if (!found && need == PGS_NEED_ANY && facts->nodes > 1 && facts->nodes == facts->size)
        return &pgs_host_collective;
    if (!found && facts->grouped)
        found = look_up(pgs_grouped_rules, op, facts, need);
    if (!found && policy.slow_kernel)
        found = look_up(pgs_slow_kernel_rules, op, facts, need);
    if (!found)
        found = look_up(pgs_built_in_rules, op, facts, need);
    return found ? found : &pgs_host_collective;
}

bool pgs_site_rules_tell_sizes_apart(enum pgs_coll coll, const struct pgs_facts *facts)
{
    for (size_t i = 0; i < policy.site.count; i++) {
        const struct pgs_rule *rule = &policy.site.rules[i];
        if (covers_team(rule, coll, facts) && (rule->min_bytes > 0 || rule->max_bytes < SIZE_MAX))
            return true;
    }
    return false;
}
