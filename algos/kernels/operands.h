/* One range of a reduction, from wherever its inputs lie to its result. Offsets and lengths count
 * bytes of data, and the ranges here hold whole elements. */
#ifndef PGS_ALGOS_KERNELS_OPERANDS_H
#define PGS_ALGOS_KERNELS_OPERANDS_H

#include <limits.h>

#include "algos/kernels/kernels.h"
#include "core/types/op.h"

#define PGS_NONE_OWN INT_MAX

struct pgs_operands {
    const void **inputs; /* the range of each, packed, in rank order */
    int count;
    int own;         /* the input that is read from the send buffer instead, if below `count` */
    char *own_block; /* where its block starts there */
    size_t offset, bytes;
    char *packed;    /* takes the range's result; NULL for the receive buffer */
    bool expendable; /* nobody else reads `inputs`, and they have the program's layout */
};

/* The bytes of data that a reduction cannot cut. */
static inline size_t pgs_operand_bytes(const struct pgs_op *op)
{
    return op->send.type.size * (op->reduction.op == PGS_USER ? op->user.width : 1);
}

void pgs_reduce_slowly(const struct pgs_op *op, const struct pgs_operands *operands,
                       struct pgs_error *error);

/* For one byte or more, and one input or more. Only a user op can fail, and it is not applied once
 * `error` is set. */
static inline void pgs_reduce(const struct pgs_op *op, struct pgs_operands operands,
                              struct pgs_error *error)
{
    if (PGS_UNLIKELY(!pgs_reduction_is_regular(op->reduction) || operands.count == 1)) {
        /* Member by member, so that `operands` stays in registers: see pgs_type_copy. */
        const struct pgs_operands in_memory = {
            operands.inputs, operands.count, operands.own,    operands.own_block,
            operands.offset, operands.bytes, operands.packed, operands.expendable};
        pgs_reduce_slowly(op, &in_memory, error);
        return;
    }
    if (operands.own < operands.count)
        operands.inputs[operands.own] = operands.own_block + operands.offset;
    char *result = operands.packed ? operands.packed : op->recv.base + operands.offset;
    pgs_kernel_for(op->reduction)(result, operands.inputs, operands.count, operands.bytes);
}

#endif
