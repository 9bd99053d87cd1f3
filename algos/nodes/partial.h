/* The partial results of a reduction across nodes: see algos/kernels/partial.h. */
#ifndef PGS_ALGOS_NODES_PARTIAL_H
#define PGS_ALGOS_NODES_PARTIAL_H

#include "algos/kernels/partial.h"
#include "algos/nodes/pieces.h"

/* Turn `count` of the caller's elements into partial ones, and back when all ranks are in. The
 * second spoils `in`. Neither is a move. */
void pgs_partial_begin(const struct pgs_plan *plan, void *out, const void *in, size_t count);
void pgs_partial_end(const struct pgs_plan *plan, void *out, void *in, size_t count);

/* The caller's elements from `first` on as partial ones: where they are, or after a move that
 * widens them into `spare`. */
const char *pgs_partial_input(struct pgs_plan *plan, size_t first, size_t count, char *spare);

/* A move: a reduce_scatter inside the node by plan->shares[0], of which this rank's is `count`. */
void pgs_partial_scatter(struct pgs_plan *plan, const void *in, void *out, size_t count);

/* A move: out = left op right. `out` may be either of them. */
void pgs_partial_fold(struct pgs_plan *plan, void *out, const void *left, const void *right,
                      size_t bytes);

#endif
