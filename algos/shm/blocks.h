/* A collective's blocks on the board: who sends them, who needs them, how they are cut into rounds,
 * and how they get into and out of the slots. */
#ifndef PGS_ALGOS_SHM_BLOCKS_H
#define PGS_ALGOS_SHM_BLOCKS_H

#include "algos/shm/shm.h"
#include "core/shm/pool.h"

/* Bytes of one block in a round. A short message still takes a few rounds, so that the reader works
 * while the writer does; a gather's root has its own block to copy meanwhile. `sharing` blocks must
 * fit one slot beside a length for each. */
static inline size_t pgs_board_piece(const struct pgs_shm *shm, const struct pgs_op *op,
                                     int sharing)
{
    const size_t shortest = op->bytes < 32 * PGS_KIB ? 8 * PGS_KIB : 16 * PGS_KIB;
    const bool reader_waits =
        (op->root != PGS_NO_ROOT && op->coll != PGS_GATHER) || pgs_coll_scans(op->coll);
    size_t piece = shm->chunk;
    if (op->bytes > 0 && reader_waits && !shm->facts.crowded)
        piece = pgs_min(piece, pgs_max(op->bytes / 8, shortest));
    if (sharing > 1)
        piece =
            pgs_min(piece, (PGS_SLOT_BYTES - PGS_CACHE_LINE) / (size_t)sharing - sizeof(size_t));
    return piece / PGS_CACHE_LINE * PGS_CACHE_LINE;
}

/* The part of `length` bytes that falls into a round. */
static inline size_t pgs_part_in_round(size_t length, size_t piece, uint32_t round)
{
    size_t offset = piece * round;
    return offset < length ? pgs_min(piece, length - offset) : 0;
}

/* Even no bytes take a round, in which the ranks compare their calls. */
static inline uint32_t pgs_rounds_for(size_t length, size_t piece)
{
    return length <= piece ? 1 : (uint32_t)pgs_div_up(length, piece);
}

/* The ranks whose data this one needs, itself aside: `count` of them, going round from `first`, so
 * that not all readers turn to one writer at once. */
struct pgs_sources {
    int first, count;
};

PGS_INLINE struct pgs_sources pgs_board_sources(const struct pgs_shm *shm, enum pgs_coll coll,
                                                int root)
{
    if (pgs_coll_fans_out(coll))
        return (struct pgs_sources){root, root != shm->rank};
    if (pgs_coll_scans(coll))
        return (struct pgs_sources){0, shm->rank};
    bool reads = !pgs_coll_fans_in(coll) || root == shm->rank;
    return (struct pgs_sources){shm->rank + 1, reads ? shm->size - 1 : 0};
}

static inline int pgs_board_source(const struct pgs_shm *shm, struct pgs_sources sources, int index)
{
    int rank = sources.first + index;
    return rank < shm->size ? rank : rank - shm->size;
}

/* Whether a peer needs this rank's data. */
PGS_INLINE bool pgs_board_sends(const struct pgs_shm *shm, enum pgs_coll coll, int root)
{
    if (pgs_coll_fans_out(coll))
        return root == shm->rank;
    if (pgs_coll_scans(coll))
        return shm->rank < shm->size - 1;
    return coll != PGS_BARRIER && !(pgs_coll_fans_in(coll) && root == shm->rank);
}

/* Who reads this rank's rounds. */
PGS_INLINE const int *pgs_board_readers(const struct pgs_shm *shm, enum pgs_coll coll, int root)
{
    return pgs_coll_fans_in(coll) && shm->size > 2 ? shm->peers[root].alone : PGS_ALL_PEERS;
}

/* Whether a collective that only moves data has this rank copy a block to itself. */
static inline bool pgs_keeps_own_block(const struct pgs_op *op)
{
    return op->send.blocks > 0 && op->recv.blocks > 0 && !op->in_place;
}

/* Starts another algorithm in place of one that has ended its call on the board, or made none. */
static inline enum pgs_step pgs_hand_over(struct pgs_task *task, const struct pgs_algorithm *next)
{
    task->algorithm = next;
    task->detail = next->name;
    return next->start(task);
}

/* pgs_block_read into one of this rank's slots. */
PGS_INLINE void pgs_board_fill(struct pgs_shm *shm, const struct pgs_buffer *buffer, int block,
                               size_t offset, void *slot, size_t bytes)
{
    if (bytes >= PGS_FILLER_MIN_BYTES && pgs_buffer_is_plain(buffer))
        pgs_filler_copy_long(&shm->slot_filler, slot, pgs_block_start(buffer, block) + offset,
                             bytes);
    else
        pgs_block_read(buffer, block, offset, slot, bytes);
}

/* Whether the result is best written around the caches, which it would leave before the call ends.
 * Not where it replaces the input: reading that has just brought its lines in. */
static inline bool pgs_result_bypasses(const struct pgs_shm *shm, const struct pgs_op *op)
{
    if (op->recv.blocks == 0 || !pgs_buffer_is_plain(&op->recv))
        return false;
    if (op->in_place && (pgs_coll_reduces(op->coll) || pgs_coll_is_personalized(op->coll)))
        return false;
    size_t input = op->in_place ? 0 : pgs_buffer_bytes(&op->send);
    return input + pgs_buffer_bytes(&op->recv) >= shm->cache_share;
}

/* pgs_block_write from a slot into the result. */
PGS_INLINE void pgs_result_write(struct pgs_filler *filler, const struct pgs_op *op, bool bypasses,
                                 int block, size_t offset, const void *from, size_t bytes)
{
    if (bytes >= PGS_FILLER_MIN_BYTES && pgs_buffer_is_plain(&op->recv))
        pgs_result_copy(filler, bypasses, pgs_block_start(&op->recv, block) + offset, from, bytes);
    else
        pgs_block_write(&op->recv, block, offset, from, bytes);
}

/* pgs_block_copy of what this rank sends to itself. */
PGS_INLINE void pgs_result_keep_own(struct pgs_shm *shm, const struct pgs_op *op, bool bypasses,
                                    size_t offset, size_t bytes)
{
    const int to = pgs_block_of(&op->recv, shm->rank);
    const int from = pgs_block_of(&op->send, shm->rank);
    if (bytes >= PGS_FILLER_MIN_BYTES && pgs_buffer_is_plain(&op->recv) &&
        pgs_buffer_is_plain(&op->send))
        pgs_result_copy(&shm->own_filler, bypasses, pgs_block_start(&op->recv, to) + offset,
                        pgs_block_start(&op->send, from) + offset, bytes);
    else
        pgs_block_copy(&op->recv, to, &op->send, from, offset, bytes);
}

#endif
