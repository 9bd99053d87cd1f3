#include "tests/core/shm/plan.h"

#include "tests/support/suite.h"

static int count_of(const struct plan *plan, int from, int to)
{
    if (!pgs_coll_is_ragged(plan->coll))
        return plan->count;
    from = plan->coll == PGS_REDUCE_SCATTER ? 0 : from;
    to = pgs_coll_is_personalized(plan->coll) ? to : 0;
    return plan->count * (3 - (from + to) % 4) / 3;
}

static uint32_t value_of(const struct plan *plan, int from, int to, int index)
{
    return plan->salt * (from + 1) + (pgs_coll_is_personalized(plan->coll) ? to * 1000003 : 0) +
           index;
}

static struct pgs_buffer buffer_of(const struct plan *plan, uint32_t *base, int blocks, int *counts)
{
    bool ragged = pgs_coll_is_ragged(plan->coll) && blocks > 1;
    return (struct pgs_buffer){.base = (char *)base,
                               .blocks = blocks,
                               .count = counts[0],
                               .type = {sizeof *base, sizeof *base, NULL},
                               .counts.values = ragged ? counts : NULL};
}

struct pgs_op plan_op(const struct plan *plan, int rank, const struct plan_buffers *me)
{
    enum pgs_coll coll = plan->coll;
    bool out = pgs_coll_fans_out(coll), in = pgs_coll_fans_in(coll), is_root = rank == plan->root;
    struct pgs_op op = {.coll = coll, .root = out || in ? plan->root : PGS_NO_ROOT};
    if (coll == PGS_BARRIER)
        return op;
    for (int peer = 0; peer < plan->size; peer++) {
        me->send_counts[peer] = count_of(plan, rank, peer);
        me->recv_counts[peer] = count_of(plan, out ? plan->root : peer, rank);
    }
    if (!pgs_coll_is_ragged(coll) || coll == PGS_REDUCE_SCATTER || coll == PGS_ALLGATHERV)
        op.bytes = plan->count * sizeof(uint32_t);
    if (pgs_coll_reduces(coll))
        op.reduction = (struct pgs_reduction){PGS_U32, PGS_SUM};
    op.in_place = plan->in_place && (coll == PGS_ALLTOALL || (pgs_coll_reduces(coll) && !in));
    if (!out || is_root)
        op.send = buffer_of(plan, op.in_place ? me->recv : me->send,
                            pgs_coll_is_personalized(coll) ? plan->size : 1, me->send_counts);
    if ((!in || is_root) && !(coll == PGS_BCAST && is_root) && !(coll == PGS_EXSCAN && rank == 0))
        op.recv = buffer_of(plan, me->recv, out || pgs_coll_reduces(coll) ? 1 : plan->size,
                            me->recv_counts);
    return op;
}

void plan_fill(const struct plan *plan, const struct pgs_buffer *send, int rank)
{
    uint32_t *next = (uint32_t *)send->base;
    for (int to = 0; to < send->blocks; to++)
        for (int i = 0; i < count_of(plan, rank, to); i++)
            *next++ = value_of(plan, rank, to, i);
}

void plan_verify(const struct plan *plan, const struct pgs_buffer *recv, int rank)
{
    const uint32_t *next = (uint32_t *)recv->base;
    for (int block = 0; block < recv->blocks; block++) {
        int first = pgs_coll_fans_out(plan->coll) ? plan->root : block;
        int end = pgs_coll_reduces(plan->coll) ? plan->size : first + 1;
        if (pgs_coll_scans(plan->coll))
            end = plan->coll == PGS_SCAN ? rank + 1 : rank;
        for (int i = 0; i < count_of(plan, first, rank); i++) {
            uint32_t expected = 0;
            for (int from = first; from < end; from++)
                expected += value_of(plan, from, rank, i);
            ck_assert_uint_eq(*next++, expected);
        }
    }
}
