/* The rules that say which algorithm suits which call. */
#ifndef PGS_ALGOS_SELECT_RULES_H
#define PGS_ALGOS_SELECT_RULES_H

#include "core/engine/task.h"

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

struct pgs_rules {
    const struct pgs_rule *rules;
    size_t count;
};

extern const struct pgs_rules pgs_built_in_rules;

/* The exceptions to them for user ops. They also replace a site's rules, unless that is the host.
 */
extern const struct pgs_rules pgs_user_op_rules;

/* The exceptions to them for ranks of one node that form several groups. */
extern const struct pgs_rules pgs_grouped_rules;

/* The exceptions to them where the kernel's copy between processes is slow. */
extern const struct pgs_rules pgs_slow_kernel_rules;

#endif
