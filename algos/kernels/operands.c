#include "algos/kernels/operands.h"

static struct pgs_buffer block_at(char *start, struct pgs_type type)
{
    return (struct pgs_buffer){.base = start, .blocks = 1, .type = type};
}

static void move_inputs(const struct pgs_operands *operands, ptrdiff_t by)
{
    for (int input = 0; input < operands->count; input++)
        operands->inputs[input] = (void *)((uintptr_t)operands->inputs[input] + (uintptr_t)by);
}

/* This rank's input and the result pass, packed, through a buffer that stays in the cache. */
static void reduce_packed(const struct pgs_op *op, const struct pgs_operands *operands)
{
    char packed[4 * PGS_KIB];
    const struct pgs_buffer own = block_at(operands->own_block, op->send.type);
    const size_t unit = pgs_operand_bytes(op);
    const size_t most =
        operands->bytes <= sizeof packed ? operands->bytes : sizeof packed / unit * unit;
    for (size_t done = 0, part; done < operands->bytes; done += part) {
        part = pgs_min(most, operands->bytes - done);
        if (operands->own < operands->count) {
            pgs_block_read(&own, 0, operands->offset + done, packed, part);
            operands->inputs[operands->own] = packed;
        }
        pgs_kernel_for(op->reduction)(operands->packed ? operands->packed + done : packed,
                                      operands->inputs, operands->count, part);
        if (!operands->packed)
            pgs_block_write(&op->recv, 0, operands->offset + done, packed, part);
        move_inputs(operands, (ptrdiff_t)part);
    }
    move_inputs(operands, -(ptrdiff_t)operands->bytes);
}

/* At the start of a scan, the result is an input. */
static void copy_only_input(const struct pgs_op *op, const struct pgs_operands *operands)
{
    const struct pgs_buffer own = block_at(operands->own_block, op->send.type);
    if (operands->own > 0)
        pgs_block_write(&op->recv, 0, operands->offset, operands->inputs[0], operands->bytes);
    else if (own.base != op->recv.base)
        pgs_block_copy(&op->recv, 0, &own, 0, operands->offset, operands->bytes);
}

void pgs_reduce_slowly(const struct pgs_op *op, const struct pgs_operands *operands)
{
    if (operands->count == 1)
        copy_only_input(op, operands);
    else
        reduce_packed(op, operands);
}
