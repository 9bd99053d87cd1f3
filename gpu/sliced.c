/* Slice k is the same range of bytes in every block. While another algorithm runs the
 * collective on slice k, the device copies slice k + 1 out and slice k - 1 in. In place, a slice's
 * result only replaces input of that slice or an earlier one.
 *
 * For regular reductions and for equal blocks, from two slices on.
 *
 * Cost: the slowest of the three stages, plus one slice through the others. */
#include "gpu/sliced.h"

#include <stdlib.h>

#include "algos/select/select.h"
#include "core/host/job.h"
#include "gpu/model.h"
#include "gpu/team.h"

#define SLOTS 2

/* Slices are read, then exchanged, then written. */
struct slices {
    size_t count, read, exchanged;
    size_t bytes; /* of each block in a whole slice */
    char *in, *out;
    struct pgs_lease lease;
    const struct pgs_algorithm *algorithm;

    /* The exchange under way. */
    bool running;
    struct pgs_op op;
    struct pgs_task task;
    int64_t counts[]; /* of a ragged one */
};

struct PGS_MAY_ALIAS state {
    struct slices *slices;
};

static size_t slice_bytes(const struct pgs_op *op, int ranks)
{
    size_t bytes = pgs_settings.chunk
                       ? pgs_settings.chunk
                       : pgs_max(4 * PGS_KIB, PGS_SLICE / pgs_model_volume(op->coll, 1, ranks));
    return pgs_round_up(bytes, PGS_LEASE_ALIGNMENT); /* and so whole elements */
}

/* One algorithm runs all slices. */
static const struct pgs_algorithm *algorithm_for(const struct pgs_op *op,
                                                 const struct pgs_facts *facts)
{
    struct pgs_op slice = *op;
    slice.bytes = slice_bytes(op, facts->size);
    const struct pgs_algorithm *algorithm =
        pgs_select(&slice, facts, facts->nodes == 1 ? PGS_NEED_PIPELINE : PGS_NEED_OWN);
    slice.bytes = (op->bytes - 1) % slice.bytes + 1;
    return algorithm->can_run(&slice, facts) ? algorithm : &pgs_host_collective;
}

/* Across nodes, the order of a reduction depends on its length. */
static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    bool reduces = pgs_coll_reduces(op->coll);
    return (reduces ? facts->nodes == 1 || !pgs_settings.reproducible
                    : !pgs_coll_is_ragged(op->coll)) &&
           pgs_reduction_is_regular(op->reduction) && op->bytes > slice_bytes(op, facts->size);
}

static size_t part_of(const struct slices *slices, size_t bytes, size_t number)
{
    size_t offset = number * slices->bytes;
    return bytes > offset ? pgs_min(bytes - offset, slices->bytes) : 0;
}

static char *slot_of(const struct slices *slices, char *slots, int blocks, size_t number)
{
    return slots + number % SLOTS * (size_t)blocks * slices->bytes;
}

/* Starts copying a slice between a buffer and its slot, where the blocks follow one another. */
static void copy_slice(const struct slices *slices, const struct pgs_buffer *buffer,
                       enum pgs_lane lane, size_t number)
{
    char *place =
        slot_of(slices, lane == PGS_LANE_OUT ? slices->in : slices->out, buffer->blocks, number);
    for (int block = 0; block < buffer->blocks; block++) {
        size_t bytes = part_of(slices, pgs_block_bytes(buffer, block), number);
        if (lane == PGS_LANE_OUT)
            pgs_block_read(buffer, block, number * slices->bytes, place, bytes);
        else
            pgs_block_write(buffer, block, number * slices->bytes, place, bytes);
        place += bytes;
    }
}

static struct pgs_mover *mover_of(const struct pgs_buffer *buffer)
{
    return buffer->blocks > 0 ? buffer->mover : NULL;
}

static void fence(const struct pgs_buffer *buffer, enum pgs_lane lane)
{
    if (mover_of(buffer))
        buffer->mover->fence(buffer->mover, lane);
}

static bool has_copied(const struct pgs_buffer *buffer, enum pgs_lane lane, size_t count)
{
    return !mover_of(buffer) || buffer->mover->passed(buffer->mover, lane) >= count;
}

static struct pgs_buffer describe_slot(struct slices *slices, const struct pgs_buffer *buffer,
                                       char *slots, size_t unit)
{
    size_t number = slices->exchanged;
    if (buffer->blocks == 0)
        return (struct pgs_buffer){0};
    struct pgs_buffer slot = {.base = slot_of(slices, slots, buffer->blocks, number),
                              .blocks = buffer->blocks,
                              .type = {.size = unit, .extent = (ptrdiff_t)unit}};
    if (!buffer->counts.values) {
        slot.count = part_of(slices, pgs_block_bytes(buffer, 0), number) / unit;
        return slot;
    }
    for (int block = 0; block < buffer->blocks; block++)
        slices->counts[block] =
            (int64_t)(part_of(slices, pgs_block_bytes(buffer, block), number) / unit);
    slot.counts = (struct pgs_ints){slices->counts, true};
    return slot;
}

static enum pgs_step start_exchange(struct slices *slices, const struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    size_t unit = pgs_coll_reduces(op->coll) ? pgs_elem_size(op->reduction.elem) : 1;
    slices->op = *op;
    slices->op.in_place = false;
    slices->op.bytes = part_of(slices, op->bytes, slices->exchanged);
    slices->op.send = describe_slot(slices, &op->send, slices->in, unit);
    slices->op.recv = describe_slot(slices, &op->recv, slices->out, unit);
    pgs_task_init(&slices->task, task->team, &slices->op, slices->algorithm);
    slices->running = true;
    return slices->algorithm->start(&slices->task);
}

/* Unless the exchange has `released` them, the slots stay taken for good. */
static void end(struct pgs_task *task, bool released)
{
    struct slices *slices = PGS_STATE(task, struct state)->slices;
    pgs_copier_wait(&task->team->gpu->copier);
    if (released) {
        pgs_lease_end(&slices->lease);
        free(slices);
    }
}

static enum pgs_step exchange(struct slices *slices, struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    if (slices->running)
        return slices->task.algorithm->step(&slices->task);
    size_t number = slices->exchanged;
    if ((number >= SLOTS && !has_copied(&op->recv, PGS_LANE_IN, number - SLOTS + 1)) ||
        !has_copied(&op->send, PGS_LANE_OUT, number + 1))
        return PGS_STEP_IDLE;
    if (!mover_of(&op->send) || !op->send.mover->error.code)
        return start_exchange(slices, task);
    slices->task.error = task->error = op->send.mover->error;
    return pgs_gpu_give_up(task);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct slices *slices = PGS_STATE(task, struct state)->slices;
    const struct pgs_op *op = task->op;
    if (slices->exchanged == slices->count) {
        if (!has_copied(&op->recv, PGS_LANE_IN, slices->count))
            return PGS_STEP_IDLE;
        end(task, true);
        return PGS_STEP_DONE;
    }
    for (; slices->read < pgs_min(slices->count, slices->exchanged + SLOTS); slices->read++) {
        copy_slice(slices, &op->send, PGS_LANE_OUT, slices->read);
        fence(&op->send, PGS_LANE_OUT);
    }
    enum pgs_step exchanged = exchange(slices, task);
    if (exchanged == PGS_STEP_FAILED) {
        task->error = slices->task.error;
        end(task, true);
    }
    if (exchanged != PGS_STEP_DONE)
        return exchanged;
    if (!(op->in_place && pgs_coll_fans_out(op->coll))) /* a scatter's root keeps its block */
        copy_slice(slices, &op->recv, PGS_LANE_IN, slices->exchanged);
    fence(&op->recv, PGS_LANE_IN);
    slices->running = false;
    slices->exchanged++;
    return PGS_STEP_MOVED;
}

static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const struct pgs_facts *facts = &task->team->facts;
    size_t bytes = slice_bytes(op, facts->size);
    size_t in_bytes = SLOTS * bytes * (size_t)op->send.blocks;
    size_t out_bytes = SLOTS * bytes * (size_t)op->recv.blocks;
    struct slices *slices = calloc(1, sizeof *slices + (size_t)facts->size * sizeof(int64_t));
    if (!slices || !pgs_lease_slots(&slices->lease, in_bytes + out_bytes, task->team->gpu->context,
                                    &task->error))
        pgs_job_abort("rank %d has no host memory for a %s of device buffers", pgs_job.rank,
                      pgs_coll_name(op->coll));
    slices->bytes = bytes;
    slices->count = (op->bytes + bytes - 1) / bytes;
    slices->in = slices->lease.start;
    slices->out = slices->in + in_bytes;
    slices->algorithm = algorithm_for(op, facts);
    task->path = slices->algorithm->path;
    PGS_STATE(task, struct state)->slices = slices;
    return step(task);
}

static bool inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    struct slices *slices = PGS_STATE(task, struct state)->slices;
    if (!slices->running || pgs_task_inspect(&slices->task, missing))
        return true;
    task->error = slices->task.error;
    end(task, task->path == PGS_PATH_SHM);
    return false;
}

/* Others only ever see the slots. */
static bool abandon(struct pgs_task *task)
{
    struct slices *slices = PGS_STATE(task, struct state)->slices;
    end(task, !slices->running || pgs_task_abandon(&slices->task));
    return true;
}

const struct pgs_algorithm pgs_algorithm_sliced = {.name = "device-slices",
                                                   .path = PGS_PATH_MULTI_NODE,
                                                   .takes_movers = true,
                                                   .can_run = can_run,
                                                   .start = start,
                                                   .step = step,
                                                   .inspect = inspect,
                                                   .abandon = abandon};
