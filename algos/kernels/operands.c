#include "algos/kernels/operands.h"

#include <stdlib.h>

/* A user's function gets this much data in one call, or else one operand. */
#define APPLIED_BYTES (32 * PGS_KIB)

static void move_inputs(const struct pgs_operands *operands, ptrdiff_t by)
{
    for (int input = 0; input < operands->count; input++)
        operands->inputs[input] = (void *)((uintptr_t)operands->inputs[input] + (uintptr_t)by);
}

/* This rank's input and the result pass, packed, through a buffer that stays in the cache. */
__attribute__((noinline)) static void reduce_packed(const struct pgs_op *op,
                                                    const struct pgs_operands *operands)
{
    char packed[4 * PGS_KIB];
    const struct pgs_buffer own = pgs_single_block(operands->own_block, 0, &op->send.type);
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

static bool call_user(const struct pgs_user_op *user, const void *in, void *inout, size_t count,
                      struct pgs_error *error)
{
    if (!user->function)
        return pgs_host_ok(
            PMPI(Reduce_local)(in, inout, (int)(count * user->width), user->datatype, user->op),
            "applying the op", error);
    user->function(in, inout, count, user->context);
    return true;
}

/* Folds bytes [done, done + bytes) of the range from the left. The function overwrites its right
 * operand, and may spoil the left one. So inputs that are not expendable take turns in the two
 * `spares`, which have the program's layout. */
static bool fold_part(const struct pgs_op *op, const struct pgs_operands *operands,
                      char *const spares[2], size_t done, size_t bytes, struct pgs_error *error)
{
    const struct pgs_type *type = &op->send.type;
    const ptrdiff_t place = (ptrdiff_t)((operands->offset + done) / type->size) * type->extent;
    const struct pgs_buffer own =
        pgs_single_block((char *)((uintptr_t)operands->own_block + place), 0, type);
    struct pgs_buffer right = pgs_single_block(NULL, 0, type);
    for (int input = 0; input < operands->count; input++) {
        const char *left = right.base;
        bool is_result = input == operands->count - 1 && !operands->packed;
        right.base = is_result ? (char *)((uintptr_t)op->recv.base + place) : spares[input % 2];
        if (input == operands->own) {
            if (right.base != own.base)
                pgs_block_copy(&right, 0, &own, 0, 0, bytes);
        } else if (operands->expendable && !is_result) {
            right.base = (char *)operands->inputs[input] + done;
        } else if (right.base != (const char *)operands->inputs[input] + done) {
            pgs_block_write(&right, 0, 0, (const char *)operands->inputs[input] + done, bytes);
        }
        if (input > 0 &&
            !call_user(&op->user, left, right.base, bytes / pgs_operand_bytes(op), error))
            return false;
    }
    if (operands->packed && right.base != operands->packed + done)
        pgs_block_read(&right, 0, 0, operands->packed + done, bytes);
    return true;
}

static void apply_user_op(const struct pgs_op *op, const struct pgs_operands *operands,
                          struct pgs_error *error)
{
    const struct pgs_type *type = &op->send.type;
    const size_t unit = pgs_operand_bytes(op);
    const size_t most = pgs_min(operands->bytes, pgs_max(unit, APPLIED_BYTES / unit * unit));
    ptrdiff_t low = 0, high = 0;
    pgs_type_span(type, most / type->size, &low, &high);
    /* A function that assigns whole structs also touches the holes before and after the data. */
    const size_t margin = type->layout ? pgs_min((size_t)labs(type->extent), 4 * PGS_KIB) : 0;
    const bool needs_spares = !operands->expendable || operands->own < operands->count;
    const size_t room = needs_spares ? (size_t)(high - low) + 2 * margin + PGS_CACHE_LINE : 0;

    char small[4 * PGS_KIB];
    char *memory = 2 * room <= sizeof small ? small : malloc(2 * room);
    if (!memory) {
        pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory for two operands of %zu bytes", room);
        return;
    }
    char *spares[2];
    for (size_t i = 0; i < 2; i++) {
        uintptr_t base = (uintptr_t)memory + i * room + margin - (uintptr_t)low;
        spares[i] = (char *)(base + -base % PGS_CACHE_LINE);
    }
    for (size_t done = 0; done < operands->bytes; done += most)
        if (!fold_part(op, operands, spares, done, pgs_min(most, operands->bytes - done), error))
            break;
    if (memory != small)
        free(memory);
}

/* At the start of a scan, the result is an input. */
static void copy_only_input(const struct pgs_op *op, const struct pgs_operands *operands)
{
    const struct pgs_buffer own = pgs_single_block(operands->own_block, 0, &op->send.type);
    if (operands->own > 0)
        pgs_block_write(&op->recv, 0, operands->offset, operands->inputs[0], operands->bytes);
    else if (own.base != op->recv.base)
        pgs_block_copy(&op->recv, 0, &own, 0, operands->offset, operands->bytes);
}

void pgs_reduce_slowly(const struct pgs_op *op, const struct pgs_operands *operands,
                       struct pgs_error *error)
{
    if (operands->count == 1)
        copy_only_input(op, operands);
    else if (op->reduction.op != PGS_USER)
        reduce_packed(op, operands);
    else if (error->code == PGS_OK)
        apply_user_op(op, operands, error);
}
