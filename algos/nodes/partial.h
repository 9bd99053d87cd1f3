/* Partial results. A reduction across nodes has several stages, and must round and divide as if it
 * had one: between the stages an average is still a sum, and a half type is float. */
#ifndef PGS_ALGOS_NODES_PARTIAL_H
#define PGS_ALGOS_NODES_PARTIAL_H

#include "algos/nodes/pieces.h"

struct pgs_partial {
    struct pgs_reduction reduction; /* that each stage applies */
    size_t unit;                    /* bytes in an element of a partial result */
    size_t caller_unit;             /* and in one of the caller's */
};

struct pgs_partial pgs_partial_of(const struct pgs_op *op);

static inline bool pgs_partial_is_wider(struct pgs_partial partial)
{
    return partial.unit > partial.caller_unit;
}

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
