/* What schedules use to cut the caller's blocks into pieces and to describe them to the node. */
#ifndef PGS_ALGOS_NODES_PIECES_H
#define PGS_ALGOS_NODES_PIECES_H

#include "algos/nodes/plan.h"

/* How much of `total` lies in [at, at + most). */
static inline size_t pgs_piece(size_t total, size_t at, size_t most)
{
    return at < total ? pgs_min(total - at, most) : 0;
}

/* What a schedule returns when it has done `total` up to `end`. */
static inline size_t pgs_next_round(size_t end, size_t total)
{
    return end < total ? end : PGS_PLAN_END;
}

/* The same where the ranks may disagree on `total`. The last piece is always short, even if that
 * makes it empty, so a rank that expects another total finds a message of the wrong length. */
static inline size_t pgs_next_round_until_short(size_t at, size_t piece, size_t most)
{
    return piece == most ? at + piece : PGS_PLAN_END;
}

/* A piece of one of the caller's blocks, as plain bytes: the block's own memory where its type
 * allows, and otherwise a stand-in. */
struct pgs_window {
    char *data;
    size_t bytes;
    const struct pgs_buffer *buffer; /* NULL unless `data` is a stand-in */
    int block;
    size_t offset;
};

static inline struct pgs_window pgs_window_at(const struct pgs_buffer *buffer, int block,
                                              size_t offset, size_t bytes, char *stand_in)
{
    if (buffer->type.layout)
        return (struct pgs_window){stand_in, bytes, buffer, block, offset};
    return (struct pgs_window){.data = pgs_block_start(buffer, block) + offset, .bytes = bytes};
}

/* Moves that bring a stand-in up to date with its block, and the block with its stand-in. */
static inline void pgs_window_load(struct pgs_plan *plan, struct pgs_window window)
{
    if (window.buffer && window.bytes > 0 && pgs_plan_turn(plan))
        pgs_block_read(window.buffer, window.block, window.offset, window.data, window.bytes);
}

static inline void pgs_window_store(struct pgs_plan *plan, struct pgs_window window)
{
    if (window.buffer && window.bytes > 0 && pgs_plan_turn(plan))
        pgs_block_write(window.buffer, window.block, window.offset, window.data, window.bytes);
}

/* Moves that start a message with a window's data, unless it is empty. */
static inline void pgs_window_send(struct pgs_plan *plan, int peer, struct pgs_window window)
{
    pgs_window_load(plan, window);
    if (window.bytes > 0)
        pgs_plan_send(plan, peer, window.data, window.bytes);
}

static inline void pgs_window_receive(struct pgs_plan *plan, int peer, struct pgs_window window)
{
    if (window.bytes > 0)
        pgs_plan_receive(plan, peer, window.data, window.bytes);
}

/* Buffers for pgs_plan_inside: blocks of `count` units each, or of each seat's share of units. */
static inline struct pgs_buffer pgs_even_blocks(const void *base, size_t count, size_t unit)
{
    return (struct pgs_buffer){
        .base = (char *)base, .count = count, .type = {.size = unit, .extent = (ptrdiff_t)unit}};
}

static inline struct pgs_buffer pgs_buffer_shared(struct pgs_buffer buffer,
                                                  struct pgs_shares shares)
{
    buffer.counts = (struct pgs_ints){shares.counts, true};
    buffer.displs = (struct pgs_ints){shares.displs, true};
    return buffer;
}

static inline struct pgs_buffer pgs_shared_blocks(const void *base, struct pgs_shares shares,
                                                  size_t unit)
{
    return pgs_buffer_shared(pgs_even_blocks(base, 0, unit), shares);
}

/* Sets a seat's share to follow that of the seat before it. */
static inline void pgs_shares_append(struct pgs_shares shares, int seat, size_t count)
{
    shares.counts[seat] = (int64_t)count;
    shares.displs[seat] = seat > 0 ? shares.displs[seat - 1] + shares.counts[seat - 1] : 0;
}

/* A bcast, gather or scatter of `bytes` for each seat, around the member `leader` of this node. */
static inline void pgs_plan_around(struct pgs_plan *plan, enum pgs_coll coll, int leader,
                                   const void *in, void *out, size_t bytes)
{
    pgs_plan_inside(plan, &(struct pgs_op){.coll = coll,
                                           .root = plan->map.seat_of[leader],
                                           .send = pgs_even_blocks(in, bytes, 1),
                                           .recv = pgs_even_blocks(out, bytes, 1)});
}

/* A move that writes a piece into every block of the caller's `recv`. They lie in `pieces` in the
 * order of the ring of nodes, from this one on. */
static inline void pgs_plan_unpack_ring(struct pgs_plan *plan, const char *pieces, size_t at,
                                        size_t piece)
{
    if (!pgs_plan_turn(plan))
        return;
    for (int index = 0; index < plan->map.size; index++)
        pgs_block_write(&plan->op->recv, pgs_map_rank_from(&plan->map, plan->map.node, index), at,
                        pieces + (size_t)index * piece, piece);
}

#endif
