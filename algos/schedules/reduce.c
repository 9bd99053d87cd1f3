/* All reductions and scans. The vector goes in chunks, one for each round. Each piece of a chunk
 * has an *owner*, which collects that piece from all ranks and reduces it in their order, so the
 * bits are those of the blocking call. Where it can, it reduces the input that comes last straight
 * from its ring. An owner that is not the only one to need its result hands that out in the next
 * round.
 *
 * Restrictions: no user op. Cost: a short vector takes 1 hop where every rank owns all of it, and
 * otherwise 2; a long one is shared out, so that a rank moves 2 m bytes whatever n is. */
#include <stdlib.h>

#include "algos/kernels/operands.h"
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"
#include "core/settings/settings.h"

/* A piece should fit a shuttle, and an owner's inputs its cache. */
#define LONGEST_PIECE (32 * PGS_KIB)
#define MOST_COLLECTED PGS_MIB

/* Less is not worth an owner of its own; and up to this, it is cheaper that each rank collects all
 * than that it waits for a second hop. */
#define SHORTEST_SHARE (16 * PGS_KIB)
#define MOST_REPEATED (32 * PGS_KIB)
#define MOST_REPEATING_RANKS 8

struct piece {
    size_t first, count; /* within a block */
};

/* One rank's input to this rank's piece. */
struct intake {
    struct pgs_pipe pipe;
    struct pgs_task *task;
    size_t arrived_bytes;
    size_t start; /* of the block of `send` that is for that rank */
};

/* Positions and lengths count elements. */
struct PGS_MAY_ALIAS reduce {
    int owners; /* that share each chunk, from the root or rank 0 on; or 0 if every receiver owns
                   all that it needs */
    int inputs; /* to this rank's result */
    size_t longest;         /* piece */
    size_t end;             /* of the longest block */
    size_t at;              /* the chunk that is being collected */
    struct piece own;       /* of that chunk */
    size_t reduced_bytes;   /* of that piece */
    size_t expected_bytes;  /* of all receives so far */
    struct intake *intakes; /* one for each rank; in one block with the next two */
    const void **operands;
    char *room; /* a piece for each rank; this rank's own holds a result */
};

static struct reduce *state_of(struct pgs_task *task)
{
    return PGS_STATE(task, struct reduce);
}

static int count_owners(const struct pgs_op *op, int size)
{
    const bool repeats =
        size <= MOST_REPEATING_RANKS && op->bytes * (size_t)(size - 1) <= MOST_REPEATED;
    if (size == 2 && op->coll == PGS_REDUCE) /* sharing would add a copy */
        return 1;
    if (op->coll == PGS_REDUCE || (op->coll == PGS_ALLREDUCE && !repeats))
        return (int)pgs_min((size_t)size, pgs_max(1, op->bytes / SHORTEST_SHARE));
    return 0;
}

static size_t chunk_length(const struct reduce *reduce)
{
    return reduce->longest * (size_t)(reduce->owners ? reduce->owners : 1);
}

PGS_INLINE struct piece piece_of(struct pgs_task *task, int owner)
{
    const struct pgs_op *op = task->op;
    const struct reduce *reduce = state_of(task);
    const size_t end = pgs_block_count(&op->send, pgs_block_of(&op->send, owner));
    const size_t chunk = pgs_min(chunk_length(reduce), end - pgs_min(end, reduce->at));
    if (reduce->owners == 0)
        return (struct piece){reduce->at, chunk};
    const int size = task->team->facts.size;
    const size_t place = (size_t)((owner + size - (op->coll == PGS_REDUCE ? op->root : 0)) % size);
    const size_t share = pgs_div_up(chunk, (size_t)reduce->owners);
    const size_t first = pgs_min(chunk, place * share);
    return (struct piece){reduce->at + first, pgs_min(share, chunk - first)};
}

PGS_INLINE struct pgs_buffer slice(const struct pgs_buffer *buffer, size_t first, size_t count)
{
    return pgs_single_block(buffer->base + (ptrdiff_t)first * buffer->type.extent, count,
                            &buffer->type);
}

PGS_INLINE struct pgs_buffer input_for(struct pgs_task *task, int owner, struct piece piece)
{
    const struct pgs_buffer *send = &task->op->send;
    return slice(send, state_of(task)->intakes[pgs_block_of(send, owner)].start + piece.first,
                 piece.count);
}

/* The room for that rank's input to this rank's piece, packed. */
PGS_INLINE struct pgs_buffer room_of(struct pgs_task *task, int rank)
{
    const struct reduce *reduce = state_of(task);
    const size_t unit = task->op->send.type.size;
    return pgs_single_block(reduce->room + (size_t)rank * reduce->longest * unit,
                            reduce->own.count * unit, &(struct pgs_type){1, 1, NULL});
}

/* In place, the result of a reduce_scatter may overlap its input in part, so it makes a detour. */
static bool detours(const struct pgs_op *op)
{
    return op->in_place && op->send.blocks > 1;
}

/* Reduces the next bytes of this rank's piece. The inputs are in their rooms, but for `latest`. */
static void reduce_next(struct pgs_task *task, size_t bytes, int latest, const void *data)
{
    const struct pgs_op *op = task->op;
    struct reduce *reduce = state_of(task);
    const int rank = task->team->rank;
    const size_t done = reduce->reduced_bytes;
    const struct pgs_operands operands = {
        .inputs = reduce->operands,
        .count = reduce->inputs,
        .own = rank,
        .own_block = input_for(task, rank, (struct piece){0, 0}).base,
        .offset = reduce->own.first * op->send.type.size + done,
        .bytes = bytes,
        .packed = detours(op) || op->recv.blocks == 0 ? room_of(task, rank).base : NULL};
    for (int peer = 0; peer < operands.count; peer++)
        operands.inputs[peer] = peer == latest ? data : room_of(task, peer).base + done;
    pgs_reduce(op, operands, &task->error);
    if (detours(op))
        pgs_block_write(&op->recv, 0, operands.offset, operands.packed, bytes);
    reduce->reduced_bytes += bytes;
}

/* Before the round has ended, the result must not replace anything that is still being sent. */
static bool may_reduce_early(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    return pgs_reduction_is_regular(op->reduction) && op->recv.blocks > 0 &&
           (!op->in_place || state_of(task)->owners > 0);
}

static bool all_have_arrived(struct pgs_task *task, size_t bytes)
{
    const struct reduce *reduce = state_of(task);
    for (int peer = 0; peer < reduce->inputs; peer++)
        if (peer != task->team->rank && reduce->intakes[peer].arrived_bytes < bytes)
            return false;
    return true;
}

static void take_in(struct pgs_pipe *pipe, const void *data, size_t bytes)
{
    struct intake *intake = (struct intake *)pipe;
    struct pgs_task *task = intake->task;
    const struct reduce *reduce = state_of(task);
    const int peer = (int)(intake - reduce->intakes);
    const struct pgs_buffer room = room_of(task, peer);
    const size_t offset = intake->arrived_bytes, end = intake->arrived_bytes += bytes;
    const bool ends_an_element = end == room.count || end % PGS_CACHE_LINE == 0;
    if (bytes > 0 && offset == reduce->reduced_bytes && ends_an_element && may_reduce_early(task) &&
        all_have_arrived(task, end))
        reduce_next(task, bytes, peer, data);
    else
        pgs_copy(room.base + offset, data, bytes);
}

static void close_intake(struct pgs_pipe *pipe, struct pgs_error *error)
{
    (void)pipe, (void)error;
}

static void receive(struct pgs_task *task, int peer, const struct pgs_buffer *block,
                    struct pgs_pipe *pipe)
{
    state_of(task)->expected_bytes += pgs_block_bytes(block, 0);
    pgs_round_receive_through(task, peer, block, pipe);
}

static void send_inputs(struct pgs_task *task)
{
    const int rank = task->team->rank, size = task->team->facts.size;
    for (int distance = 1; distance < size; distance++) {
        const int owner = pgs_rank_after(task->team, rank, distance);
        const struct pgs_buffer input = input_for(task, owner, piece_of(task, owner));
        if (input.count > 0 && rank < pgs_coll_inputs(task->op->coll, owner, size))
            pgs_round_send(task, owner, &input);
    }
}

/* A receive may find its data waiting, so all intakes are ready before the first begins. */
static void collect(struct pgs_task *task)
{
    struct reduce *reduce = state_of(task);
    send_inputs(task);
    reduce->own = piece_of(task, task->team->rank);
    reduce->reduced_bytes = 0;
    for (int peer = 0; peer < reduce->inputs; peer++) {
        struct intake *intake = &reduce->intakes[peer];
        intake->pipe = (struct pgs_pipe){NULL, take_in, close_intake};
        intake->task = task;
        intake->arrived_bytes = 0;
    }
    for (int peer = 0; reduce->own.count > 0 && peer < reduce->inputs; peer++) {
        const struct pgs_buffer room = room_of(task, peer);
        if (peer != task->team->rank)
            receive(task, peer, &room, &reduce->intakes[peer].pipe);
    }
}

static void hand_out(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const struct piece own = state_of(task)->own;
    const int rank = task->team->rank;
    const bool keeps = op->recv.blocks > 0;
    const struct pgs_buffer result =
        keeps ? slice(&op->recv, own.first, own.count) : room_of(task, rank);
    for (int distance = 1; distance < task->team->facts.size; distance++) {
        const int peer = pgs_rank_after(task->team, rank, distance);
        const struct piece piece = piece_of(task, peer);
        if (own.count > 0 && (op->coll == PGS_ALLREDUCE || peer == op->root))
            pgs_round_send(task, peer, &result);
        if (piece.count > 0 && keeps) {
            const struct pgs_buffer place = slice(&op->recv, piece.first, piece.count);
            receive(task, peer, &place, NULL);
        }
    }
}

static enum pgs_step step(struct pgs_task *task)
{
    struct reduce *reduce = state_of(task);
    if (!pgs_schedule_has_received(task, reduce->expected_bytes) || task->error.code ||
        reduce->at >= reduce->end)
        return PGS_STEP_DONE;
    const size_t rest = reduce->own.count * task->op->send.type.size - reduce->reduced_bytes;
    if (rest > 0 && reduce->inputs > 0)
        reduce_next(task, rest, -1, NULL);
    if (reduce->owners > 0)
        hand_out(task);
    reduce->at += chunk_length(reduce);
    if (reduce->at < reduce->end)
        collect(task);
    return reduce->at < reduce->end || reduce->owners > 0 ? PGS_STEP_MOVED : PGS_STEP_DONE;
}

/* Memory for one short reduction at a time, since malloc and free would take a twentieth of its
 * time. */
static alignas(struct intake) char spare[4 * PGS_KIB];
static bool spare_is_taken;

static bool make_room(struct pgs_task *task)
{
    const struct pgs_buffer *send = &task->op->send;
    struct reduce *reduce = state_of(task);
    const size_t size = (size_t)task->team->facts.size;
    const size_t each = sizeof(struct intake) + sizeof(void *) + reduce->longest * send->type.size;
    const size_t bytes = size * each + PGS_CACHE_LINE;
    const bool takes_spare = bytes <= sizeof spare && !spare_is_taken;
    struct intake *intakes = reduce->intakes = takes_spare ? spare : malloc(bytes);
    spare_is_taken |= takes_spare;
    if (!intakes)
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "there is no memory for the operands");
    reduce->operands = (const void **)(intakes + size);
    reduce->room = (char *)pgs_round_up((uintptr_t)(reduce->operands + size), PGS_CACHE_LINE);
    intakes[0].start = 0;
    for (int block = 1; block < send->blocks; block++)
        intakes[block].start = intakes[block - 1].start + pgs_block_count(send, block - 1);
    return true;
}

static size_t longest_piece_bytes(int size)
{
    if (pgs_settings.chunk)
        return pgs_settings.chunk;
    return (size_t)size * LONGEST_PIECE <= MOST_COLLECTED ? LONGEST_PIECE
                                                          : MOST_COLLECTED / (size_t)size;
}

static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    struct reduce *reduce = state_of(task);
    const int size = task->team->facts.size;
    const size_t unit = op->send.type.size, most = longest_piece_bytes(size);
    reduce->intakes = NULL;
    if (op->bytes == 0)
        return PGS_STEP_DONE;
    reduce->owners = count_owners(op, size);
    reduce->inputs = pgs_coll_inputs(op->coll, task->team->rank, size);
    reduce->at = reduce->expected_bytes = 0;
    reduce->end = op->send.counts.values ? op->bytes / unit : op->send.count;
    reduce->longest = op->bytes <= most ? reduce->end : pgs_max(1, most / unit);
    if (make_room(task))
        collect(task);
    return PGS_STEP_MOVED;
}

static bool abandon(struct pgs_task *task)
{
    void *intakes = state_of(task)->intakes;
    if (intakes == spare)
        spare_is_taken = false;
    else
        free(intakes);
    return true;
}

const struct pgs_algorithm pgs_schedule_reduce = {
    .name = "owners", .path = PGS_PATH_SHM, .start = start, .step = step, .abandon = abandon};
