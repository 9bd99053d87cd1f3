/* Tells an in-place call from one whose buffers merely collide. */
#include "core/types/op.h"

static bool blocks_overlap(const struct pgs_buffer *a, const struct pgs_buffer *b)
{
    for (int i = 0; i < a->blocks; i++) {
        const char *start = pgs_block_start(a, i);
        for (int j = 0; j < b->blocks; j++)
            if (pgs_overlap(start, pgs_block_bytes(a, i), pgs_block_start(b, j),
                            pgs_block_bytes(b, j)))
                return true;
    }
    return false;
}

static bool same_blocks(const struct pgs_buffer *a, const struct pgs_buffer *b)
{
    for (int i = 0; i < a->blocks; i++)
        if (pgs_block_count(a, i) != pgs_block_count(b, i) ||
            (pgs_block_count(a, i) > 0 && pgs_block_start(a, i) != pgs_block_start(b, i)))
            return false;
    return true;
}

bool pgs_op_resolve_overlap(struct pgs_op *op, int rank, int size)
{
    bool same_base = op->send.base == op->recv.base;
    bool personalized = pgs_coll_is_personalized(op->coll);
    if (personalized != pgs_coll_collects(op->coll)) {
        struct pgs_buffer *single = personalized ? &op->recv : &op->send;
        char *own_block = pgs_block_start(personalized ? &op->send : &op->recv, rank);
        if (same_base || single->base == own_block) {
            /* A reduce_scatter into its own block is an ordinary one to the engine: each result
             * replaces an input that nothing else depends on. */
            op->in_place = !pgs_coll_reduces(op->coll) || single->base != own_block || size == 1;
            if (!pgs_coll_reduces(op->coll))
                single->base = own_block;
            return true;
        }
    } else if (same_base && same_blocks(&op->send, &op->recv)) {
        op->in_place = true;
        return true;
    }
    return !blocks_overlap(&op->send, &op->recv);
}
