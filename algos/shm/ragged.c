/* ragged: the start of an alltoallv or alltoallw, in which no rank knows the others' sizes.
 *
 * A rank whose blocks fit one slot posts them at once, behind a table of where each ends. Any other
 * declines, and posts only the size of its average block. If none has declined, that was the whole
 * call. Otherwise all know the largest such size, and go on as an alltoall of that size would.
 *
 * Cost on n ranks: one hop, and n - 1 flags for each. */
#include "algos/shm/blocks.h"

/* In a cell's length, beside the size of the average block. Otherwise that is the data's. */
#define DECLINED ((size_t)1 << 56)

struct PGS_MAY_ALIAS ragged {
    int heard;      /* peers */
    size_t longest; /* of the cells' lengths so far */
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && pgs_coll_is_ragged_alltoall(op->coll);
}

/* The table has an entry for each peer. It travels in the cell if it fits, and so does the data. */
static size_t table_bytes(const struct pgs_shm *shm)
{
    return (size_t)(shm->size - 1) * sizeof(uint32_t);
}

static size_t bytes_in_slot(const struct pgs_shm *shm, size_t data_bytes)
{
    const size_t table = table_bytes(shm);
    if (table > PGS_CELL_BYTES)
        return table + data_bytes;
    return table + data_bytes > PGS_CELL_BYTES ? data_bytes : 0;
}

struct parcel {
    char *table, *data;
};

static struct parcel parcel_of(const struct pgs_shm *shm, int sender, char *slot)
{
    char *cell = (char *)pgs_board_cell(shm, sender)->data;
    const size_t table = table_bytes(shm);
    if (table > PGS_CELL_BYTES)
        return (struct parcel){slot, slot + table};
    return (struct parcel){cell, slot ? slot : cell + table};
}

static void pack(struct pgs_shm *shm, const struct pgs_buffer *send, struct parcel parcel)
{
    uint32_t end = 0;
    for (int peer = 0; peer < shm->size; peer++) {
        if (peer == shm->rank)
            continue;
        const size_t bytes = pgs_block_bytes(send, peer);
        pgs_board_fill(shm, send, peer, 0, parcel.data + end, bytes);
        end += (uint32_t)bytes;
        memcpy(parcel.table, &end, sizeof end);
        parcel.table += sizeof end;
    }
}

static void unpack(struct pgs_task *task, int peer)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_buffer *recv = &task->op->recv;
    const bool has_slot = bytes_in_slot(shm, pgs_cell_length(pgs_board_cell(shm, peer))) > 0;
    const struct parcel parcel =
        parcel_of(shm, peer, has_slot ? (char *)pgs_board_slot(shm, peer, 0) : NULL);
    const size_t entry = (size_t)(shm->rank - (shm->rank > peer));
    uint32_t start = 0, end = 0;
    if (entry > 0)
        memcpy(&start, parcel.table + (entry - 1) * sizeof start, sizeof start);
    memcpy(&end, parcel.table + entry * sizeof end, sizeof end);
    pgs_result_write(&shm->result_filler, task->op, false, peer, 0, parcel.data + start,
                     pgs_fitting_bytes(task, shm->peers[peer].team_rank, end - start,
                                       pgs_block_bytes(recv, peer)));
}

static bool decline(struct pgs_shm *shm, const struct pgs_buffer *send, size_t bytes)
{
    if (!pgs_board_cell_is_free(shm))
        return false;
    size_t blocks = 0;
    for (int block = 0; block < send->blocks; block++)
        blocks += pgs_block_bytes(send, block) > 0;
    pgs_board_open(shm, DECLINED | bytes / pgs_max(blocks, 1), 1);
    return true;
}

static bool post(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const size_t all = pgs_buffer_bytes(&op->send);
    if (table_bytes(shm) + all > PGS_SLOT_BYTES || op->send.mover || op->recv.mover)
        return decline(shm, &op->send, all);

    const size_t own = pgs_block_bytes(&op->send, shm->rank);
    const size_t in_slot = bytes_in_slot(shm, all - own);
    char *slot = NULL;
    if (!pgs_board_has_room(shm, in_slot) ||
        (in_slot > 0 && !(slot = pgs_board_claim(shm, 0, PGS_ALL_PEERS))))
        return false;
    pack(shm, &op->send, parcel_of(shm, shm->rank, slot));
    pgs_board_open(shm, all - own, 1);
    pgs_board_warm(shm, in_slot);
    if (!op->in_place)
        pgs_result_keep_own(
            shm, op, false, 0,
            pgs_fitting_bytes(task, task->team->rank, own, pgs_block_bytes(&op->recv, shm->rank)));
    return true;
}

static enum pgs_step go_on_as_alltoall(struct pgs_task *task, size_t bytes)
{
    const struct pgs_shm *shm = task->team->shm;
    const struct pgs_op alltoall = {PGS_ALLTOALL, PGS_NO_ROOT, .bytes = bytes};
    const bool copies =
        shm->single_copy &&
        task->team->select(&alltoall, &shm->facts, PGS_NEED_OWN) == &pgs_shm_single_copy;
    pgs_board_end(task);
    return pgs_hand_over(task, copies ? &pgs_shm_single_copy : &pgs_shm_stream);
}

/* Nothing is unpacked before all have posted, since in place that would overwrite the input. */
static enum pgs_step step(struct pgs_task *task)
{
    struct ragged *state = PGS_STATE(task, struct ragged);
    const struct pgs_shm *shm = task->team->shm;
    const struct pgs_sources sources = pgs_board_sources(shm, PGS_ALLTOALLV, PGS_NO_ROOT);
    if (!shm->opened) {
        if (!post(task))
            return PGS_STEP_IDLE;
        state->longest = pgs_cell_length(pgs_board_cell(shm, shm->rank));
    }
    for (; state->heard < sources.count; state->heard++) {
        const struct pgs_cell *cell =
            pgs_board_await(task, pgs_board_source(shm, sources, state->heard), 1);
        if (!cell)
            return pgs_board_stalled(task);
        state->longest = pgs_max(state->longest, pgs_cell_length(cell));
    }
    if (state->longest & DECLINED)
        return go_on_as_alltoall(task, state->longest & ~DECLINED);
    for (int i = 0; i < sources.count; i++)
        unpack(task, pgs_board_source(shm, sources, i));
    return pgs_board_end(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    PGS_STATE(task, struct ragged)->heard = 0;
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_ragged =
    PGS_BOARD_ALGORITHM("ragged", can_run, start, step, .takes_movers = true);
