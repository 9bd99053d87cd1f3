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

static void copy_input(const struct pgs_op *op, const struct pgs_operands *piece, int input,
                       char *to, size_t bytes)
{
    const struct pgs_buffer own = pgs_single_block(piece->own_block, 0, &op->send.type);
    if (input != piece->own)
        pgs_copy(to, piece->inputs[input], bytes);
    else if (to != own.base + piece->offset)
        pgs_block_read(&own, 0, piece->offset, to, bytes);
}

/* Takes from the piece as much as belongs to one operand, and reduces that if it is then whole. A
 * user's function turns the last input into the result, so that one goes straight there if it can.
 * The others are aligned, as the program's own buffers may be. */
static void carry(struct pgs_task *task, struct pgs_operands *piece)
{
    const struct pgs_op *op = task->op;
    struct pgs_shm *shm = task->team->shm;
    const size_t unit = pgs_operand_bytes(op), stride = pgs_round_up(unit, PGS_CACHE_LINE);
    const size_t held = piece->offset % unit;
    const size_t taken = pgs_min(unit - held, piece->bytes);
    const bool is_plain = pgs_buffer_is_plain(&op->send) && pgs_buffer_is_plain(&op->recv);
    const int rooms = piece->count - is_plain;
    if (!make_room(shm, piece->count * sizeof(void *) + PGS_CACHE_LINE + rooms * stride)) {
        pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "no memory for %d operands of %zu bytes", rooms,
                 unit);
        return;
    }

    const struct pgs_operands whole = {shm->carry->inputs, piece->count,
                                       PGS_NONE_OWN,       .offset = piece->offset - held,
                                       .bytes = unit,      .expendable = is_plain};
    char *first = (char *)pgs_round_up((uintptr_t)(whole.inputs + whole.count), PGS_CACHE_LINE);
    for (int input = 0; input < whole.count; input++) {
        char *room = input < rooms ? first + input * stride : op->recv.base + whole.offset;
        whole.inputs[input] = room;
        copy_input(op, piece, input, room + held, taken);
    }
    if (held + taken == unit)
        pgs_reduce(op, whole, &task->error);
    skip(piece, taken);
}

void pgs_reduce_carrying(struct pgs_task *task, struct pgs_operands piece)
{
    const size_t unit = piece.count > 1 ? pgs_operand_bytes(task->op) : 1; /* else it is a copy */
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
