#include "algos/shm/carry.h"

#include <stdlib.h>

/* A team keeps this much for its next call. */
#define KEPT_BYTES (16 * PGS_KIB)

/* A pointer for each input, and then an element for each. */
static size_t bytes_needed(const struct pgs_op *op, int inputs)
{
    return (size_t)inputs * (sizeof(void *) + pgs_operand_bytes(op));
}

static void resize(struct pgs_shm *shm, size_t bytes)
{
    free(shm->carry);
    shm->carry = bytes > 0 ? malloc(bytes) : NULL;
    shm->carry_bytes = shm->carry ? bytes : 0;
}

static void skip(struct pgs_operands *piece, size_t bytes)
{
    for (int input = 0; input < piece->count; input++)
        if (input != piece->own)
            piece->inputs[input] = (const char *)piece->inputs[input] + bytes;
    piece->offset += bytes;
    piece->bytes -= bytes;
}

/* Takes from the piece as much as belongs to one element, and reduces that if it is then whole. */
static void carry(struct pgs_task *task, struct pgs_operands *piece)
{
    struct pgs_shm *shm = task->team->shm;
    const size_t unit = pgs_operand_bytes(task->op);
    const size_t held = piece->offset % unit;
    const size_t taken = pgs_min(unit - held, piece->bytes);
    if (shm->carry_bytes < bytes_needed(task->op, piece->count))
        resize(shm, bytes_needed(task->op, piece->count));
    if (!shm->carry) {
        pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "no memory for %d operands of %zu bytes",
                 piece->count, unit);
        return;
    }

    struct pgs_operands element = {shm->carry,       piece->count,         piece->own,
                                   piece->own_block, piece->offset - held, .bytes = unit};
    char *room = (char *)(element.inputs + piece->count);
    for (int input = 0; input < piece->count; input++, room += unit) {
        element.inputs[input] = room;
        if (input != piece->own)
            memcpy(room + held, piece->inputs[input], taken);
    }
    if (held + taken == unit)
        pgs_reduce(task->op, element, &task->error);
    skip(piece, taken);
}

void pgs_reduce_carrying(struct pgs_task *task, struct pgs_operands piece)
{
    const size_t unit = pgs_operand_bytes(task->op);
    const bool is_last = piece.offset + piece.bytes == pgs_block_bytes(&task->op->recv, 0);
    while (piece.bytes > 0 && task->error.code == PGS_OK) {
        if (piece.offset % unit > 0 || piece.bytes < unit) {
            carry(task, &piece);
            continue;
        }
        struct pgs_operands whole = piece;
        whole.bytes -= piece.bytes % unit;
        pgs_reduce(task->op, whole, &task->error);
        skip(&piece, whole.bytes);
    }
    if (is_last && task->team->shm->carry_bytes > KEPT_BYTES)
        resize(task->team->shm, 0);
}
