#include "algos/shm/carry.h"

#include <stdlib.h>

struct pgs_carry {
    size_t bytes; /* that follow */
    const void *inputs[];
};

/* The process keeps the last call's memory for the next, up to this much. Were it freed together
 * with that of the operands, malloc would hand the pages back to the kernel each time. */
#define MOST_KEPT (32 * PGS_MIB)
static struct pgs_carry *_Atomic kept;

/* A pointer for each input, and then an element for each. */
static size_t bytes_needed(const struct pgs_op *op, int inputs)
{
    return (size_t)inputs * (sizeof(void *) + pgs_operand_bytes(op));
}

static bool make_room(struct pgs_shm *shm, size_t bytes)
{
    if (!shm->carry)
        shm->carry = atomic_exchange(&kept, NULL);
    if (shm->carry && shm->carry->bytes >= bytes)
        return true;
    free(shm->carry);
    if ((shm->carry = malloc(sizeof *shm->carry + bytes)))
        shm->carry->bytes = bytes;
    return shm->carry;
}

static void give_back(struct pgs_shm *shm)
{
    free(shm->carry->bytes <= MOST_KEPT ? atomic_exchange(&kept, shm->carry) : shm->carry);
    shm->carry = NULL;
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
    if (!make_room(shm, bytes_needed(task->op, piece->count))) {
        pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "no memory for %d operands of %zu bytes",
                 piece->count, unit);
        return;
    }

    struct pgs_operands element = {shm->carry->inputs, piece->count,         piece->own,
                                   piece->own_block,   piece->offset - held, .bytes = unit};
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
    if (is_last && task->team->shm->carry)
        give_back(task->team->shm);
}
