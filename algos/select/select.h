/* The table of algorithms, and the choice among them. Needs no MPI. */
#ifndef PGS_ALGOS_SELECT_H
#define PGS_ALGOS_SELECT_H

#include "algos/host/host.h"
#include "algos/select/rules.h"

/* Every algorithm that a rule or PGSHIM_ALGORITHM can name; ends with NULL. */
extern const struct pgs_algorithm *const pgs_algorithms[];

/* Ignores letter case; NULL if there is none. */
const struct pgs_algorithm *pgs_algorithm_named(const char *name);

/* The same for the value of PGSHIM_ALGORITHM: an empty one gives NULL, and an unknown one fails. */
bool pgs_forced_algorithm(const char *name, const struct pgs_algorithm **forced,
                          struct pgs_error *error);

/* What comes before the built-in rules, in this order. */
struct pgs_policy {
    const struct pgs_algorithm *forced; /* used wherever it can run; or NULL */
    struct pgs_rules site;              /* the caller keeps them alive */
    bool slow_kernel;
};

/* Call it before any team is set up. */
void pgs_select_configure(const struct pgs_policy *chosen);

/* The first algorithm by the rules that meets the need, or else the host. Reads only the members of
 * `op` that are equal on all ranks. */
const struct pgs_algorithm *pgs_select(const struct pgs_op *op, const struct pgs_facts *facts,
                                       enum pgs_need need);

/* Whether the site's rules may send calls of this collective different ways, by their size. */
bool pgs_site_rules_tell_sizes_apart(enum pgs_coll coll, const struct pgs_facts *facts);

#endif
