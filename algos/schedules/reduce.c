/* All reductions and scans. The vector goes in chunks, one for each round. Each piece of a chunk
 * has an *owner*, which collects that piece from all ranks and reduces it in their order, so the
 * bits are those of the blocking call. An owner that is not the only one to need its result hands
 * that out in the next round.
 *
 * Restrictions: no user op. Cost: a short vector takes 1 hop where every rank owns all of it, and
 * otherwise 2; a long one is shared out, so that a rank moves 2 m bytes whatever n is. */
#include <stdlib.h>

#include "algos/kernels/operands.h"
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"
#include "core/settings/settings.h"

/* An owner's inputs should stay in its cache. */
#define LONGEST_PIECE (128 * PGS_KIB)
#define MOST_COLLECTED PGS_MIB

/* Less is not worth an owner of its own; and up to this, it is cheaper that each rank collects all
 * than that it waits for a second hop. */
#define SHORTEST_SHARE (16 * PGS_KIB)
#define MOST_REPEATED (32 * PGS_KIB)
#define MOST_REPEATING_RANKS 8

/* Positions and lengths count elements. */
struct PGS_MAY_ALIAS reduce {
    int owners; /* that share each chunk, from the root or rank 0 on; or 0 if every receiver owns
                   all that it needs */
    size_t longest;        /* piece */
    size_t end;            /* of the longest block */
    size_t at;             /* the chunk that is being collected */
    size_t expected_bytes; /* of all receives so far */
    const void **inputs;   /* one for each rank; from malloc, together with the next two */
    size_t *starts;        /* of the blocks of `send` */
    char *room;            /* a piece for each rank; this rank's own holds a result */
};

struct piece {
    size_t first, count; /* within a block */
};

static struct reduce *state_of(struct pgs_task *task)
{
    return PGS_STATE(task, struct reduce);
}

static int count_owners(const struct pgs_op *op, int size)
{
    const bool repeats =
        size <= MOST_REPEATING_RANKS && op->bytes * (size_t)(size - 1) <= MOST_REPEATED;
    if (op->coll == PGS_REDUCE && size == 2)
        return 1; /* a second owner would only add a copy */
    if (op->coll == PGS_REDUCE || (op->coll == PGS_ALLREDUCE && !repeats))
        return (int)pgs_min((size_t)size, pgs_max(1, op->bytes / SHORTEST_SHARE));
    return 0;
}

static size_t chunk_length(const struct reduce *reduce)
{
    return reduce->longest * (size_t)(reduce->owners ? reduce->owners : 1);
}

static struct piece piece_of(struct pgs_task *task, int owner)
{
    const struct pgs_op *op = task->op;
    const struct reduce *reduce = state_of(task);
    const size_t end = pgs_block_count(&op->send, pgs_block_of(&op->send, owner));
    const size_t chunk = pgs_min(chunk_length(reduce), end - pgs_min(end, reduce->at));
    if (reduce->owners == 0)
        return (struct piece){reduce->at, chunk};
    const int size = task->team->facts.size;
    const size_t place = (size_t)((owner + size - (op->coll == PGS_REDUCE ? op->root : 0)) % size);
    const size_t share = (chunk + (size_t)reduce->owners - 1) / (size_t)reduce->owners;
    const size_t first = pgs_min(chunk, place * share);
    return (struct piece){reduce->at + first, pgs_min(share, chunk - first)};
}

static struct pgs_buffer slice(const struct pgs_buffer *buffer, size_t first, size_t count)
{
    return (struct pgs_buffer){buffer->base + (ptrdiff_t)first * buffer->type.extent, 1, count,
                               .type = buffer->type};
}

/* The room for a piece of that rank's, packed. */
static struct pgs_buffer room_of(struct pgs_task *task, int rank, size_t count)
{
    const struct reduce *reduce = state_of(task);
    const size_t unit = task->op->send.type.size;
    return (struct pgs_buffer){reduce->room + (size_t)rank * reduce->longest * unit, 1,
                               count * unit, .type = {1, 1, NULL}};
}

static void receive(struct pgs_task *task, int peer, struct pgs_buffer block)
{
    state_of(task)->expected_bytes += pgs_block_bytes(&block, 0);
    pgs_round_receive(task, peer, &block);
}

static void collect(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    for (int distance = 1; distance < size; distance++) {
        const int owner = (rank + distance) % size;
        const struct piece piece = piece_of(task, owner);
        const struct pgs_buffer input =
            slice(&op->send, state_of(task)->starts[pgs_block_of(&op->send, owner)] + piece.first,
                  piece.count);
        if (piece.count > 0 && rank < pgs_coll_inputs(op->coll, owner, size))
            pgs_round_send(task, owner, &input);
    }
    const size_t count = piece_of(task, rank).count;
    for (int peer = 0; count > 0 && peer < pgs_coll_inputs(op->coll, rank, size); peer++)
        if (peer != rank)
            receive(task, peer, room_of(task, peer, count));
}

/* In place, the result of a reduce_scatter may overlap its input in part, so it makes a detour. */
static void reduce_own_piece(struct pgs_task *task, struct piece piece)
{
    const struct pgs_op *op = task->op;
    const struct reduce *reduce = state_of(task);
    const int rank = task->team->rank;
    const bool detours = op->in_place && op->send.blocks > 1;
    const struct pgs_operands operands = {
        .inputs = reduce->inputs,
        .count = pgs_coll_inputs(op->coll, rank, task->team->facts.size),
        .own = rank,
        .own_block = slice(&op->send, reduce->starts[pgs_block_of(&op->send, rank)], 0).base,
        .offset = piece.first * op->send.type.size,
        .bytes = piece.count * op->send.type.size,
        .packed = detours || op->recv.blocks == 0 ? room_of(task, rank, 0).base : NULL};
    if (operands.count == 0)
        return;
    for (int peer = 0; peer < operands.count; peer++)
        reduce->inputs[peer] = room_of(task, peer, 0).base;
    pgs_reduce(op, operands, &task->error);
    if (detours)
        pgs_block_write(&op->recv, 0, operands.offset, operands.packed, operands.bytes);
}

static void hand_out(struct pgs_task *task, struct piece own)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    const bool keeps = op->recv.blocks > 0;
    const struct pgs_buffer result =
        keeps ? slice(&op->recv, own.first, own.count) : room_of(task, rank, own.count);
    for (int distance = 1; distance < size; distance++) {
        const int peer = (rank + distance) % size;
        const struct piece piece = piece_of(task, peer);
        if (own.count > 0 && (op->coll == PGS_ALLREDUCE || peer == op->root))
            pgs_round_send(task, peer, &result);
        if (piece.count > 0 && keeps)
            receive(task, peer, slice(&op->recv, piece.first, piece.count));
    }
}

static enum pgs_step step(struct pgs_task *task)
{
    struct reduce *reduce = state_of(task);
    if (PGS_UNLIKELY(task->envelope.bytes != reduce->expected_bytes))
        pgs_fail(&task->error, PGS_ERR_MISMATCH,
                 "rank %d reduces %zu bytes, but another rank sent less; the counts must be equal",
                 task->team->rank, task->op->bytes);
    if (task->error.code || reduce->at >= reduce->end)
        return PGS_STEP_DONE;
    const struct piece own = piece_of(task, task->team->rank);
    if (own.count > 0)
        reduce_own_piece(task, own);
    if (reduce->owners > 0)
        hand_out(task, own);
    reduce->at += chunk_length(reduce);
    if (reduce->at < reduce->end)
        collect(task);
    return PGS_STEP_MOVED;
}

static bool make_room(struct pgs_task *task)
{
    const struct pgs_buffer *send = &task->op->send;
    struct reduce *reduce = state_of(task);
    const size_t size = (size_t)task->team->facts.size;
    reduce->inputs = malloc(size * (sizeof *reduce->inputs + sizeof *reduce->starts +
                                    reduce->longest * send->type.size) +
                            PGS_CACHE_LINE);
    if (!reduce->inputs)
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "there is no memory for the operands");
    reduce->starts = (size_t *)(reduce->inputs + size);
    reduce->room = (char *)pgs_round_up((uintptr_t)(reduce->starts + size), PGS_CACHE_LINE);
    reduce->starts[0] = 0;
    for (int block = 1; block < send->blocks; block++)
        reduce->starts[block] = reduce->starts[block - 1] + pgs_block_count(send, block - 1);
    return true;
}

static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    struct reduce *reduce = state_of(task);
    const int size = task->team->facts.size;
    *reduce = (struct reduce){.owners = count_owners(op, size)};
    if (op->bytes == 0)
        return PGS_STEP_DONE;
    const size_t piece_bytes = pgs_settings.chunk
                                   ? pgs_settings.chunk
                                   : pgs_min(LONGEST_PIECE, MOST_COLLECTED / (size_t)size);
    reduce->end = op->bytes / op->send.type.size;
    reduce->longest = pgs_min(reduce->end, pgs_max(1, piece_bytes / op->send.type.size));
    if (make_room(task))
        collect(task);
    return PGS_STEP_MOVED;
}

static bool abandon(struct pgs_task *task)
{
    free((void *)state_of(task)->inputs);
    return true;
}

const struct pgs_algorithm pgs_schedule_reduce = {
    .name = "owners", .path = PGS_PATH_SHM, .start = start, .step = step, .abandon = abandon};
