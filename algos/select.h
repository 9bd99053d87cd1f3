/* The table of algorithms and the rules that choose among them. Needs no MPI. */
#ifndef PGS_ALGOS_SELECT_H
#define PGS_ALGOS_SELECT_H

#include "core/task.h"

/* Every algorithm that a rule or PGSHIM_ALGORITHM can name; ends with NULL. */
extern const struct pgs_algorithm *const pgs_algorithms[];

/* Ignores letter case; NULL if there is none. */
const struct pgs_algorithm *pgs_algorithm_named(const char *name);

/* The same for the value of PGSHIM_ALGORITHM: an empty one gives NULL, and an unknown one fails. */
bool pgs_forced_algorithm(const char *name, const struct pgs_algorithm **forced,
                          struct pgs_error *error);

/* Stands for the host in a rule, under the name "host". It has no steps. */
extern const struct pgs_algorithm pgs_algorithm_host;

enum pgs_when {
    PGS_WHEN_ANY,
    PGS_WHEN_YES,
    PGS_WHEN_NO
};

/* The first rule that covers a call, and whose algorithm can run it, wins. Ranges are inclusive. */
struct pgs_rule {
    unsigned colls; /* PGS_COLL_BIT of each */
    int min_ranks, max_ranks;
    size_t min_bytes, max_bytes;
    enum pgs_when multi_node, crowded;
    const struct pgs_algorithm *algorithm;
};

const struct pgs_rule *pgs_select_built_in(size_t *count);

/* Puts a site's rules, which the caller keeps alive, before the built-in ones, and before both an
 * algorithm (or NULL) to use wherever it can run. When `reproducible`, no rule sends a reduction
 * to the host. Call it before any team is set up. */
void pgs_select_configure(const struct pgs_rule *rules, size_t count,
                          const struct pgs_algorithm *forced, bool reproducible);

/* Whether the host would give another answer than the one that pgshim promises. */
bool pgs_must_not_use_host(const struct pgs_op *op);

/* Never NULL. Reads only the members of `op` that are equal on all ranks. */
const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts);

/* The same for the part of an operation that stays inside one node: never the host. */
const struct pgs_algorithm *pgs_select_shm(const struct pgs_op *op, const struct pgs_facts *facts);

#endif
