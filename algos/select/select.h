/* The table of algorithms, and the choice among them. Needs no MPI. */
#ifndef PGS_ALGOS_SELECT_H
#define PGS_ALGOS_SELECT_H

#include "algos/select/rules.h"

/* Every algorithm that a rule or PGSHIM_ALGORITHM can name; ends with NULL. */
extern const struct pgs_algorithm *const pgs_algorithms[];

/* Ignores letter case; NULL if there is none. */
const struct pgs_algorithm *pgs_algorithm_named(const char *name);

/* The same for the value of PGSHIM_ALGORITHM: an empty one gives NULL, and an unknown one fails. */
bool pgs_forced_algorithm(const char *name, const struct pgs_algorithm **forced,
                          struct pgs_error *error);

/* Stands for the host in a rule, under the name "host". It has no steps. */
extern const struct pgs_algorithm pgs_algorithm_host;

/* What comes before the built-in rules, in this order. */
struct pgs_policy {
    const struct pgs_algorithm *forced; /* used wherever it can run; or NULL */
    struct pgs_rules site;              /* the caller keeps them alive */
    struct pgs_rules cpu;
    bool reproducible; /* no rule sends a reduction to the host */
};

/* Call it before any team is set up. */
void pgs_select_configure(const struct pgs_policy *chosen);

/* Whether the host would give another answer than the one that pgshim promises. */
bool pgs_must_not_use_host(const struct pgs_op *op);

/* Never NULL. Reads only the members of `op` that are equal on all ranks. */
const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts);

/* The same for the part of an operation that stays inside one node: never the host. */
const struct pgs_algorithm *pgs_select_shm(const struct pgs_op *op, const struct pgs_facts *facts);

/* The same among the pipelines, which ask nothing of the buffers. */
const struct pgs_algorithm *pgs_select_pipeline(const struct pgs_op *op,
                                                const struct pgs_facts *facts);

#endif
