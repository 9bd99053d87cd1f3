/* chain: a reduction that passes from one group of ranks to the next, as a pipeline.
 *
 * The groups are those of core/shm/shape.h. The vector is cut into segments, and in each group a
 * segment into a share for each member. A member adds its group's inputs to its share of the
 * previous group's partial result, so the bits are those of rank order. The result of an allreduce
 * comes back down the tree of groups; in the other reductions a rank reads its part from the last
 * group.
 *
 * A round reads only the round before it. With G groups, group g at depth d handles segment s so:
 *
 *   round s + g          posts its inputs
 *   round s + g + 1      posts the partial result; in the last group, the result
 *   round s + G + d      posts a copy of its parent's result, unless it is the last group
 *   round s + G + d + 1  takes the result from its own members
 *
 * For regular reductions other than scans.
 *
 * Cost with m bytes and k ranks in a group: each rank copies m, reduces m and copies the result,
 * in m / segment + G + d rounds of about k flags. Only partial results and results leave a group,
 * so between two packages m bytes go each way. */
#include "algos/kernels/partial.h"
#include "algos/shm/blocks.h"

/* Below this, a round costs more in flags than a shorter segment saves in filling the pipeline. */
#define SHORTEST_SEGMENT (16 * PGS_KIB)

/* What a round may hold, in the order in which a rank does it. */
enum job {
    FILL,
    REDUCE,
    FORWARD,
    COLLECT,
    JOBS
};

struct range {
    size_t from, to;
};

/* A slot holds the inputs where they lie in the segment, then a share of the partial result, and
 * then one of the result. */
struct PGS_MAY_ALIAS chain {
    size_t bytes, segment_bytes;
    size_t partial_at, result_at;
    size_t widening;     /* bytes of a partial result for each of the input */
    struct range wanted; /* of the result */
    struct rounds {
        uint32_t lag, first, end; /* the job handles segment s in round s + lag */
    } jobs[JOBS];
    uint32_t round, end;
    enum job job;
    int asked, heard; /* of the peers that the job waits for: in this step, and in all */
    char *slot;
    bool bypasses;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && pgs_coll_reduces(op->coll) && !pgs_coll_scans(op->coll) &&
           pgs_reduction_is_regular(op->reduction) && op->bytes > 0;
}

static const struct pgs_rank_group *own_group(const struct pgs_shm *shm)
{
    return &shm->shape.groups[shm->shape.own_group];
}

static const struct pgs_rank_group *last_group(const struct pgs_shm *shm)
{
    return &shm->shape.groups[shm->shape.group_count - 1];
}

/* The segment that the present job handles, as one group divides it. Ranges count from its start.
 */
struct cut {
    size_t start, bytes, share;
    int first_rank;
};

static struct cut cut_by(const struct chain *state, const struct pgs_rank_group *group)
{
    uint32_t segment = state->round - state->jobs[state->job].lag;
    size_t bytes = pgs_part_in_round(state->bytes, state->segment_bytes, segment);
    return (struct cut){state->segment_bytes * segment, bytes,
                        pgs_round_up(pgs_div_up(bytes, (size_t)group->size), PGS_CACHE_LINE),
                        group->first};
}

static struct range share_of(struct cut cut, int rank)
{
    size_t from = pgs_min(cut.share * (size_t)(rank - cut.first_rank), cut.bytes);
    return (struct range){from, pgs_min(from + cut.share, cut.bytes)};
}

/* The start of a range that lies in one member's share. */
struct part {
    int rank;
    size_t offset, bytes; /* in that share */
};

static struct part first_part(struct cut cut, struct range range)
{
    size_t offset = range.from % cut.share;
    return (struct part){cut.first_rank + (int)(range.from / cut.share), offset,
                         pgs_min(cut.share - offset, range.to - range.from)};
}

/* Whether the peer has posted the round before this one. A job asks for its peers in the same order
 * in each step, and a cell that it has heard from is left alone, since its owner goes on writing.
 */
static bool await(struct pgs_task *task, int peer)
{
    struct chain *state = PGS_STATE(task, struct chain);
    if (state->asked++ < state->heard)
        return true;
    const bool posted = pgs_board_await(task, peer, state->round);
    state->heard += posted;
    return posted;
}

static bool await_range(struct pgs_task *task, struct cut cut, struct range range)
{
    for (struct part part; range.from < range.to; range.from += part.bytes) {
        part = first_part(cut, range);
        if (!await(task, part.rank))
            return false;
    }
    return true;
}

static const char *posted_by(const struct chain *state, const struct pgs_shm *shm, int rank)
{
    return pgs_board_slot(shm, rank, state->round - 1);
}

/* Each job returns false, having done nothing, while it has to wait. */

static bool fill(struct chain *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct cut cut = cut_by(state, own_group(shm));
    const struct range mine = share_of(cut, shm->rank);
    const struct pgs_buffer segment = {.base = task->op->send.base + cut.start};
    pgs_board_fill(shm, &segment, 0, 0, state->slot, mine.from);
    pgs_board_fill(shm, &segment, 0, mine.to, state->slot + mine.to, cut.bytes - mine.to);
    return true;
}

/* A half type's inputs pass, as float, through a buffer that stays in the cache. */
static void add_widening(const struct pgs_op *op, float *sum, const float *earlier,
                         const void *const *inputs, int count, size_t elements)
{
    float wide[1024];
    pgs_kernel *kernel = pgs_kernel_for(pgs_partial_of(op).reduction);
    for (size_t done = 0, part; done < elements; done += part) {
        part = pgs_min(PGS_COUNT_OF(wide), elements - done);
        const float *left = earlier ? earlier + done : NULL;
        for (int input = 0; input < count; input++, left = sum + done) {
            const uint16_t *halves = (const uint16_t *)inputs[input] + done;
            pgs_half_widen(op->reduction.elem, left ? wide : sum + done, halves, part);
            if (left)
                kernel(sum + done, (const void *[]){left, wide}, 2, part * sizeof(float));
        }
    }
}

/* sum = earlier op the group's inputs, for `bytes` at `from` in the segment. */
static void add_inputs(const struct chain *state, struct pgs_task *task, char *sum,
                       const char *earlier, size_t from, size_t bytes)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct pgs_rank_group *group = own_group(shm);
    const void **inputs = shm->inputs + group->first;
    for (int rank = group->first; rank < group->first + group->size; rank++)
        shm->inputs[rank] = from + (rank == shm->rank ? op->send.base + cut_by(state, group).start
                                                      : posted_by(state, shm, rank));
    if (state->widening > 1) {
        add_widening(op, (float *)sum, (const float *)earlier, inputs, group->size,
                     bytes / sizeof(uint16_t));
        return;
    }
    if (earlier)
        *--inputs = earlier;
    const int count = group->size + (earlier != NULL);
    if (count == 1)
        pgs_copy(sum, inputs[0], bytes);
    else
        pgs_kernel_for(pgs_partial_of(op).reduction)(sum, inputs, count, bytes);
}

static bool reduce(struct chain *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_rank_group *group = own_group(shm);
    const struct range mine = share_of(cut_by(state, group), shm->rank);
    const bool is_first = group->first == 0, is_last = group == last_group(shm);
    if (mine.from == mine.to)
        return true;
    for (int rank = group->first; rank < group->first + group->size; rank++)
        if (rank != shm->rank && !await(task, rank))
            return false;
    const struct cut before = cut_by(state, is_first ? group : group - 1);
    if (!is_first && !await_range(task, before, mine))
        return false;

    char *sum =
        state->slot + (is_last && state->widening == 1 ? state->result_at : state->partial_at);
    for (struct range left = mine; left.from < left.to;) {
        const struct part part = first_part(before, left);
        const char *earlier = is_first ? NULL
                                       : posted_by(state, shm, part.rank) + state->partial_at +
                                             part.offset * state->widening;
        add_inputs(state, task, sum + (left.from - mine.from) * state->widening, earlier, left.from,
                   part.bytes);
        left.from += part.bytes;
    }
    if (is_last)
        pgs_partial_finish(task->op, shm->size, state->slot + state->result_at, sum,
                           (mine.to - mine.from) / pgs_elem_size(task->op->reduction.elem));
    return true;
}

static bool forward(struct chain *state, struct pgs_task *task)
{
    const struct pgs_shm *shm = task->team->shm;
    const struct cut above = cut_by(state, &shm->shape.groups[own_group(shm)->parent]);
    struct range left = share_of(cut_by(state, own_group(shm)), shm->rank);
    if (!await_range(task, above, left))
        return false;
    for (char *to = state->slot + state->result_at; left.from < left.to;) {
        const struct part part = first_part(above, left);
        pgs_copy(to, posted_by(state, shm, part.rank) + state->result_at + part.offset, part.bytes);
        to += part.bytes;
        left.from += part.bytes;
    }
    return true;
}

static bool collect(struct chain *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct cut cut =
        cut_by(state, op->coll == PGS_ALLREDUCE ? own_group(shm) : last_group(shm));
    struct range left = {pgs_max(state->wanted.from, cut.start) - cut.start,
                         pgs_min(state->wanted.to - cut.start, cut.bytes)};
    if (!await_range(task, cut, left))
        return false;
    for (struct part part; left.from < left.to; left.from += part.bytes) {
        part = first_part(cut, left);
        pgs_result_write(
            &shm->result_filler, op, state->bypasses, 0, cut.start + left.from - state->wanted.from,
            posted_by(state, shm, part.rank) + state->result_at + part.offset, part.bytes);
    }
    return true;
}

static bool is_due(const struct chain *state, enum job job)
{
    return state->round >= state->jobs[job].first && state->round < state->jobs[job].end;
}

static bool posts(const struct chain *state)
{
    return is_due(state, FILL) || is_due(state, REDUCE) || is_due(state, FORWARD);
}

/* Goes on to the first round in which this rank has a job. */
static void begin_round(struct chain *state, struct pgs_shm *shm)
{
    for (; state->round < state->end && !posts(state); state->round++) {
        pgs_board_skip(shm, state->round);
        if (is_due(state, COLLECT))
            break;
    }
    state->job = FILL;
    state->slot = NULL;
    if (state->round > 1)
        pgs_board_consumed(shm, state->round - 1);
}

static bool claim(struct chain *state, struct pgs_shm *shm, const struct pgs_op *op)
{
    const bool is_last = own_group(shm) == last_group(shm);
    const bool serves_all = is_last && pgs_coll_is_personalized(op->coll);
    state->slot =
        pgs_board_claim(shm, state->round, serves_all ? PGS_ALL_PEERS : shm->shape.group_readers);
    if (state->slot && is_last && op->coll == PGS_REDUCE && op->root != shm->rank)
        pgs_board_add_readers(shm, shm->peers[op->root].alone);
    return state->slot != NULL;
}

static enum pgs_step step(struct pgs_task *task)
{
    static bool (*const run[JOBS])(struct chain *, struct pgs_task *) = {fill, reduce, forward,
                                                                         collect};
    struct chain *state = PGS_STATE(task, struct chain);
    struct pgs_shm *shm = task->team->shm;
    if (!shm->opened) {
        if (!pgs_board_has_room(shm, state->result_at + state->segment_bytes))
            return PGS_STEP_IDLE;
        pgs_board_open(shm, 0, 0);
        begin_round(state, shm);
    }
    if (posts(state) && !state->slot && !claim(state, shm, task->op))
        return PGS_STEP_IDLE;
    for (; state->job < JOBS; state->job++) {
        state->asked = 0;
        if (is_due(state, state->job) && !run[state->job](state, task))
            return pgs_board_stalled(task);
        state->heard = 0;
        if (state->job == FORWARD && state->slot)
            pgs_board_post(shm, state->round + 1);
    }
    if (++state->round == state->end)
        return pgs_board_end(task);
    begin_round(state, shm);
    return PGS_STEP_MOVED;
}

static void lay_out_slots(struct chain *state, const struct pgs_shm *shm, const struct pgs_op *op)
{
    const struct pgs_partial partial = pgs_partial_of(op);
    const size_t members = (size_t)shm->shape.smallest_group;
    const size_t groups = (size_t)shm->shape.group_count;
    state->widening = partial.unit / partial.caller_unit;
    size_t longest_share = PGS_SLOT_BYTES / (members + state->widening + 1);
    size_t bytes = pgs_min(shm->chunk, longest_share / PGS_CACHE_LINE * PGS_CACHE_LINE * members);
    if (groups > 1 && !shm->facts.crowded)
        bytes = pgs_min(bytes, pgs_max(state->bytes / (2 * groups), SHORTEST_SEGMENT));
    state->segment_bytes = pgs_round_up(pgs_min(bytes, state->bytes), PGS_CACHE_LINE);
    longest_share = pgs_round_up(pgs_div_up(state->segment_bytes, members), PGS_CACHE_LINE);
    state->partial_at = state->segment_bytes;
    state->result_at = state->partial_at + longest_share * state->widening;
}

static void plan_job(struct chain *state, enum job job, int lag, struct range range)
{
    if (range.from == range.to)
        return;
    state->jobs[job] =
        (struct rounds){(uint32_t)lag, (uint32_t)(lag + range.from / state->segment_bytes),
                        (uint32_t)(lag + pgs_div_up(range.to, state->segment_bytes))};
    state->end = (uint32_t)pgs_max(state->end, state->jobs[job].end);
}

static enum pgs_step start(struct pgs_task *task)
{
    struct chain *state = PGS_STATE(task, struct chain);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    *state = (struct chain){.bytes = pgs_buffer_bytes(&op->send),
                            .bypasses = pgs_result_bypasses(shm, op)};
    if (op->recv.blocks > 0) {
        const char *own = pgs_block_start(&op->send, pgs_block_of(&op->send, shm->rank));
        state->wanted.from = (size_t)(own - op->send.base);
        state->wanted.to = state->wanted.from + pgs_block_bytes(&op->recv, 0);
    }
    lay_out_slots(state, shm, op);

    const struct range all = {0, state->bytes};
    const int depth = op->coll == PGS_ALLREDUCE ? own_group(shm)->depth : 0;
    plan_job(state, FILL, shm->shape.own_group, all);
    plan_job(state, REDUCE, shm->shape.own_group + 1, all);
    if (depth > 0)
        plan_job(state, FORWARD, shm->shape.group_count + depth, all);
    plan_job(state, COLLECT, shm->shape.group_count + depth + 1, state->wanted);
    pgs_board_begin(shm, op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_chain = PGS_BOARD_ALGORITHM("chain", can_run, start, step);
