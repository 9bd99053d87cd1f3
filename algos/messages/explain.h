/* What a rank can tell of its messages when it has timed out. These take the lock. */
#ifndef PGS_ALGOS_MESSAGES_EXPLAIN_H
#define PGS_ALGOS_MESSAGES_EXPLAIN_H

#include <stdio.h>

#include "core/engine/team.h"

/* Shows the node's other ranks which member this one waits for. A NULL team, or MPI_ANY_SOURCE,
 * stands for no one in particular. */
void pgs_messages_show_wait(const struct pgs_team *team, int peer);

/* Prints clauses that start with "; ": the unmatched messages that this rank holds, those of the
 * team one by one, and the cycle of waits that it is in or leads to. */
void pgs_messages_explain(FILE *text, const struct pgs_team *team);

#endif
