/* Partial results. A reduction in several stages must round and divide as if it had one: between
 * the stages an average is still a sum, and a half type is float. */
#ifndef PGS_ALGOS_KERNELS_PARTIAL_H
#define PGS_ALGOS_KERNELS_PARTIAL_H

#include "algos/kernels/kernels.h"
#include "core/types/op.h"

struct pgs_partial {
    struct pgs_reduction reduction; /* that each stage applies */
    size_t unit;                    /* bytes in an element of a partial result */
    size_t caller_unit;             /* and in one of the caller's */
};

static inline struct pgs_partial pgs_partial_of(const struct pgs_op *op)
{
    struct pgs_reduction reduction = op->reduction;
    if (reduction.op == PGS_AVG)
        reduction.op = PGS_SUM;
    bool rounds = reduction.op == PGS_SUM || reduction.op == PGS_PROD;
    if (rounds && (reduction.elem == PGS_F16 || reduction.elem == PGS_BF16))
        reduction.elem = PGS_F32;
    return (struct pgs_partial){reduction, pgs_elem_size(reduction.elem),
                                pgs_elem_size(op->reduction.elem)};
}

static inline bool pgs_partial_is_wider(struct pgs_partial partial)
{
    return partial.unit > partial.caller_unit;
}

/* Turns `count` partial elements into the caller's, once all `ranks` are in. It spoils `in`. */
static inline void pgs_partial_finish(const struct pgs_op *op, int ranks, void *out, void *in,
                                      size_t count)
{
    struct pgs_partial partial = pgs_partial_of(op);
    if (op->reduction.op == PGS_AVG)
        pgs_divide(partial.reduction.elem, in, count, ranks);
    if (pgs_partial_is_wider(partial))
        pgs_half_narrow(op->reduction.elem, out, in, count);
    else if (count > 0 && out != in)
        memcpy(out, in, count * partial.unit);
}

#endif
