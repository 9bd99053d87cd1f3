/* direct and single-copy: the ranks reach into each other's buffers, with no copy in between.
 *
 * direct needs buffers from the heap, which peers map. single-copy also moves other data,
 * through the kernel's process_vm_readv and writev. Where the buffers lie is each rank's own
 * affair, so each round ends in a vote, and if one rank cannot go on, all run a pipeline instead.
 * For blocks of equal size, and regular reductions other than scans. single-copy also runs an
 * alltoallv or alltoallw, whose offers come with a table of the blocks.
 *
 *   offer   each rank posts its buffers, and votes for the ways in which peers may reach them
 *   map     each maps the others' buffers, and votes on whether it could (not for the kernel)
 *   finish  each does its part of the work, and votes on whether the kernel allowed it
 *
 * A vote costs each rank n flags. So once a large team has failed to agree a few times in a row, it
 * goes straight to the pipeline for the next n calls.
 *
 * Cost on n ranks with m bytes: three hops, and one copy of each byte, shared between its sender
 * and its receiver where one of them would be idle. In a reduction each rank reads m and writes at
 * most m, however large n is. */
#include "algos/shm/across.h"
#include "core/shm/heap.h"

#define FEWEST_RANKS_TO_PAUSE 17
#define FAILURES_TO_PAUSE 2

enum round {
    OFFER,
    MAP,
    FINISH,
    ROUNDS
};

enum side {
    SEND,
    RECV,
    SIDES
};

/* Bits. The ranks take the best way that all of them vote for. */
enum access {
    NONE = 0,
    KERNEL = 1,
    MAPPED = 2
};

/* The cell's data. Each vote is written once, before its round is posted. */
struct PGS_MAY_ALIAS offer {
    char *buffers[SIDES];        /* NULL where no peer needs it */
    unsigned char votes[ROUNDS]; /* enum access */
};

_Static_assert(sizeof(struct offer) <= PGS_CELL_BYTES, "an offer travels in the cell");

struct PGS_MAY_ALIAS direct {
    enum pgs_step (*next)(struct pgs_task *task); /* what the next step does */
    enum round round;                             /* the last that this rank has voted in */
    int counted;                                  /* of that round's votes */
    enum access access;                           /* what all votes so far allow */
    struct pgs_across across;
};

static bool can_map(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && op->coll != PGS_BARRIER && !pgs_coll_is_ragged(op->coll) &&
           !pgs_coll_scans(op->coll) && pgs_reduction_is_regular(op->reduction);
}

static bool can_copy(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_coll_is_ragged_alltoall(op->coll)
               ? pgs_is_one_node(facts)
               : can_map(op, facts) && !pgs_coll_reduces(op->coll);
}

static struct offer *offer_of(const struct pgs_shm *shm, int rank)
{
    return (struct offer *)pgs_board_cell(shm, rank)->data;
}

/* Peers read `send`. They write `recv` only where there is a root or a result to hand out. */
static bool peers_use(const struct pgs_op *op, enum side side)
{
    return side == SEND || op->root != PGS_NO_ROOT || op->coll == PGS_ALLREDUCE;
}

static enum access offer_buffer(struct pgs_shm *shm, const struct pgs_op *op, enum side side)
{
    const struct pgs_buffer *buffer = side == SEND ? &op->send : &op->recv;
    char *offered = buffer->blocks > 0 && peers_use(op, side) ? buffer->base : NULL;
    offer_of(shm, shm->rank)->buffers[side] = offered;
    if (buffer->blocks > 0 && !pgs_buffer_is_plain(buffer))
        return NONE;
    if (pgs_coll_is_ragged(op->coll))
        return KERNEL;
    if (!offered)
        return MAPPED | KERNEL;
    struct pgs_slab_key slab;
    if (!pgs_heap_locate(offered, op->bytes * (size_t)buffer->blocks, &slab))
        return KERNEL;
    /* While it is the same, the peers keep its line in their caches. */
    if (memcmp(&shm->mine->slabs[side], &slab, sizeof slab) != 0)
        shm->mine->slabs[side] = slab;
    return MAPPED | KERNEL;
}

/* The ways that are open to this call, wherever its buffers lie. */
static enum access ways_of(const struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    /* In place, these would overwrite blocks that peers have yet to read. */
    if (op->in_place && pgs_coll_is_personalized(op->coll) && op->root == PGS_NO_ROOT)
        return NONE;
    if (pgs_under_memcheck())
        return NONE;
    bool copies = task->algorithm == &pgs_shm_single_copy && task->team->shm->single_copy;
    return copies ? MAPPED | KERNEL : MAPPED;
}

/* Notes each rank's buffers at the addresses that they have in its own process. */
static void read_offers(struct pgs_shm *shm)
{
    for (int rank = 0; rank < shm->size; rank++) {
        shm->peers[rank].send = offer_of(shm, rank)->buffers[SEND];
        shm->peers[rank].recv = offer_of(shm, rank)->buffers[RECV];
    }
}

/* Turns the address of a peer's buffer into one in this process. */
static bool open_view(struct pgs_shm *shm, int rank, enum side side)
{
    struct pgs_peer *peer = &shm->peers[rank];
    char **buffer = side == SEND ? &peer->send : &peer->recv;
    if (!*buffer)
        return true;
    peer->views[side] = pgs_view_open(&shm->regions[rank].slabs[side], shm->size);
    if (peer->views[side])
        *buffer = pgs_view_address(peer->views[side], *buffer);
    return peer->views[side] != NULL;
}

static bool open_views(struct pgs_shm *shm)
{
    for (int rank = 0; rank < shm->size; rank++)
        if (rank != shm->rank && !(open_view(shm, rank, SEND) && open_view(shm, rank, RECV)))
            return false;
    return true;
}

static void close_views(struct pgs_shm *shm)
{
    for (struct pgs_peer *peer = shm->peers; peer < shm->peers + shm->size; peer++)
        for (enum side side = SEND; side < SIDES; side++) {
            if (peer->views[side])
                pgs_view_close(peer->views[side]);
            peer->views[side] = NULL;
        }
}

/* Posts this rank's vote in a round; `next` goes on from there. */
static enum pgs_step vote(struct pgs_task *task, enum round round, enum access access,
                          enum pgs_step (*next)(struct pgs_task *task))
{
    struct direct *state = PGS_STATE(task, struct direct);
    struct pgs_shm *shm = task->team->shm;
    offer_of(shm, shm->rank)->votes[round] = access;
    if (round == OFFER)
        pgs_board_open(shm, 0, 1);
    else
        pgs_board_post(shm, round + 1);
    state->round = round;
    state->counted = 0;
    state->next = next;
    return PGS_STEP_MOVED;
}

/* Whether all votes of the round are in. */
static bool count_votes(struct pgs_task *task)
{
    struct direct *state = PGS_STATE(task, struct direct);
    const struct pgs_shm *shm = task->team->shm;
    for (; state->counted < shm->size; state->counted++) {
        if (!pgs_board_await(task, state->counted, state->round + 1))
            return false;
        state->access &= offer_of(shm, state->counted)->votes[state->round];
    }
    return true;
}

static struct pgs_failed_votes *failed_votes(const struct pgs_task *task)
{
    return &task->team->shm->failed_votes[task->algorithm == &pgs_shm_single_copy];
}

/* By the calls' numbers, on which the ranks agree even after one has made another call. */
static bool votes_are_paused(const struct pgs_task *task)
{
    const struct pgs_shm *shm = task->team->shm;
    const struct pgs_failed_votes *failed = failed_votes(task);
    return shm->size >= FEWEST_RANKS_TO_PAUSE && failed->in_a_row >= FAILURES_TO_PAUSE &&
           shm->call - failed->last_call <= (uint32_t)shm->size;
}

static enum pgs_step start_pipeline(struct pgs_task *task)
{
    const struct pgs_team *team = task->team;
    return pgs_hand_over(task, team->select(task->op, &team->shm->facts, PGS_NEED_PIPELINE));
}

static enum pgs_step fall_back(struct pgs_task *task)
{
    failed_votes(task)->in_a_row++;
    failed_votes(task)->last_call = task->team->shm->call;
    pgs_board_end(task);
    return start_pipeline(task);
}

/* The stages of a call follow, from the last to the first. */

static enum pgs_step await_finish(struct pgs_task *task)
{
    const struct direct *state = PGS_STATE(task, struct direct);
    if (!count_votes(task))
        return pgs_board_stalled(task);
    if (state->access == NONE) {
        task->team->shm->single_copy = false;
        return fall_back(task); /* no input has changed, so the pipeline can start afresh */
    }
    failed_votes(task)->in_a_row = 0;
    task->detail = (state->across.mapped ? pgs_shm_direct : pgs_shm_single_copy).name;
    return pgs_board_end(task);
}

static enum pgs_step work(struct pgs_task *task)
{
    struct direct *state = PGS_STATE(task, struct direct);
    if (!pgs_across_step(&state->across, task))
        return PGS_STEP_MOVED;
    vote(task, FINISH, state->across.refused ? NONE : state->access, await_finish);
    close_views(task->team->shm);
    return PGS_STEP_MOVED;
}

static enum pgs_step start_work(struct pgs_task *task)
{
    struct direct *state = PGS_STATE(task, struct direct);
    state->across = (struct pgs_across){.mapped = state->access & MAPPED,
                                        .bypasses = pgs_result_bypasses(task->team->shm, task->op)};
    state->next = work;
    return work(task);
}

static enum pgs_step await_maps(struct pgs_task *task)
{
    if (!count_votes(task))
        return pgs_board_stalled(task);
    if (PGS_STATE(task, struct direct)->access != NONE)
        return start_work(task);
    close_views(task->team->shm);
    return fall_back(task);
}

static enum pgs_step await_offers(struct pgs_task *task)
{
    const struct direct *state = PGS_STATE(task, struct direct);
    if (!count_votes(task))
        return pgs_board_stalled(task);
    if (state->access == NONE)
        return fall_back(task);
    read_offers(task->team->shm);
    if (!(state->access & MAPPED))
        return start_work(task);
    return vote(task, MAP, open_views(task->team->shm) ? MAPPED : NONE, await_maps);
}

static enum pgs_step offer(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    if (pgs_coll_is_ragged(task->op->coll) ? !pgs_across_list_blocks(shm, &task->op->send)
                                           : !pgs_board_cell_is_free(shm))
        return PGS_STEP_IDLE;
    enum access access =
        ways_of(task) & offer_buffer(shm, task->op, SEND) & offer_buffer(shm, task->op, RECV);
    return vote(task, OFFER, access, await_offers);
}

static enum pgs_step step(struct pgs_task *task)
{
    return PGS_STATE(task, struct direct)->next(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    if (votes_are_paused(task))
        return start_pipeline(task);
    *PGS_STATE(task, struct direct) = (struct direct){.next = offer, .access = MAPPED | KERNEL};
    pgs_board_begin(task->team->shm, task->op);
    return offer(task);
}

/* Once this rank has made its offer, peers may use its buffers whenever they get to it. */
static bool abandon(struct pgs_task *task)
{
    close_views(task->team->shm);
    pgs_board_abandon(task);
    return !task->team->shm->opened;
}

#define DIRECT_ALGORITHM(name_, can_run_)                                                   \
    {                                                                                       \
        .name = (name_), .path = PGS_PATH_SHM, .takes_movers = true, .can_run = (can_run_), \
        .start = start, .step = step, .inspect = pgs_board_inspect, .abandon = abandon      \
    }

const struct pgs_algorithm pgs_shm_direct = DIRECT_ALGORITHM("direct", can_map);
const struct pgs_algorithm pgs_shm_single_copy = DIRECT_ALGORITHM("single-copy", can_copy);
