/* What a rank can tell of its messages when it has timed out. */
#ifndef PGS_ALGOS_MESSAGES_EXPLAIN_H
#define PGS_ALGOS_MESSAGES_EXPLAIN_H

#include <stdio.h>

#include "core/engine/needs.h"

/* The transport's `show_needs`. */
void pgs_messages_show_needs(const struct pgs_needs *needs, int64_t until);

/* Prints clauses that start with "; ": the unmatched messages that this rank holds, those of the
 * team one by one; the members that have finalized; and the cycle of waits that it is in or leads
 * to. Needs pgs_lock. */
void pgs_messages_explain(FILE *text, const struct pgs_team *team);

#endif
