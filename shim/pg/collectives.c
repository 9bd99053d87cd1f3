/* The collectives' entry points: each checks its arguments and fills a descriptor. */
#include "shim/pg/types.h"
#include "shim/pg/work.h"

/* The arguments that describe one buffer. With `counts` there is one block for each rank. */
struct side {
    const void *base;
    size_t count;
    const size_t *counts, *offsets;
};

struct call {
    enum pgs_coll coll;
    struct side in, out;
    pg_dtype type;
    pg_op op;
    int root; /* 0 if there is none */
};

/* Sets *end to the number of elements that the blocks reach over. */
static pg_status measure_ragged(struct pgs_caller caller, const char *name, struct side side,
                                size_t *end)
{
    if (!side.counts)
        return PGS_PG_INVALID(caller, "the counts for `%s` are NULL", name);
    size_t next = 0;
    *end = 0;
    for (int rank = 0; rank < caller.group->team.facts.size; rank++) {
        if (side.counts[rank] == 0)
            continue;
        if (__builtin_add_overflow(side.offsets ? side.offsets[rank] : next, side.counts[rank],
                                   &next))
            return PGS_PG_INVALID(caller, "block %d of `%s` exceeds any memory", rank, name);
        *end = pgs_max(*end, next);
    }
    return PG_OK;
}

/* Fills a buffer that this rank uses, and sets *span to the bytes that it reaches over. */
PGS_INLINE pg_status describe_side(struct pgs_caller caller, const char *name,
                                   const struct call *call, struct side side, bool for_each,
                                   struct pgs_buffer *buffer, size_t *span)
{
    size_t size = pgs_dtypes[call->type].size;
    *buffer = (struct pgs_buffer){
        .base = (char *)side.base,
        .blocks = for_each ? caller.group->team.facts.size : 1,
        .count = side.count,
        .type = {size, (ptrdiff_t)size, NULL},
        .counts = {side.counts, true},
        .displs = {side.offsets, true},
    };
    size_t units = side.count;
    size_t unit = size * (size_t)buffer->blocks;
    if (for_each && pgs_coll_is_ragged(call->coll)) {
        PGS_PG_TRY(measure_ragged(caller, name, side, &units));
        unit = size;
    }
    *span = units * unit;
    return pgs_check_memory(caller, name, side.base, units, unit);
}

/* What this rank sends to itself must fit what it expects from itself. */
static pg_status check_own_block(struct pgs_caller caller, const struct pgs_op *op)
{
    int rank = caller.group->team.rank;
    size_t sent = pgs_block_count(&op->send, rank);
    size_t expected = pgs_block_count(&op->recv, rank);
    if (sent != expected)
        return PGS_PG_INVALID(caller,
                              "this rank's own block has %zu elements in `in`, but %zu in "
                              "`out`",
                              sent, expected);
    return PG_OK;
}

PGS_INLINE pg_status describe(struct pgs_caller caller, const struct call *call, struct pgs_op *op)
{
    enum pgs_coll coll = call->coll;
    bool rooted = pgs_coll_is_rooted(coll);
    op->coll = coll;
    op->root = rooted ? call->root : PGS_NO_ROOT;
    op->reduction = (struct pgs_reduction){0};
    op->in_place = false;
    PGS_PG_TRY(pgs_check_type(caller, call->type));
    if (pgs_coll_reduces(coll))
        PGS_PG_TRY(pgs_check_reduction(caller, call->type, call->op, op));
    if (rooted)
        PGS_PG_TRY(pgs_check_rank(caller, "root", call->root));

    bool is_root = caller.group->team.rank == call->root;
    bool sends = pgs_send_blocks(coll, is_root, 1);
    bool receives = pgs_recv_blocks(coll, is_root, 1);
    size_t in_span = 0;
    size_t out_span = 0;
    if (sends)
        PGS_PG_TRY(describe_side(caller, coll == PGS_BCAST ? "buf" : "in", call, call->in,
                                 pgs_coll_is_personalized(coll), &op->send, &in_span));
    else
        op->send = (struct pgs_buffer){0};
    if (receives)
        PGS_PG_TRY(describe_side(caller, coll == PGS_BCAST ? "buf" : "out", call, call->out,
                                 pgs_coll_collects(coll), &op->recv, &out_span));
    else
        op->recv = (struct pgs_buffer){0};

    if (pgs_coll_reduces(coll) && PGS_UNLIKELY(op->reduction.op == PGS_USER))
        PGS_PG_TRY(pgs_check_operands(caller, op));
    op->bytes = pgs_op_agreed_bytes(op, coll);
    if (!sends || !receives)
        return PG_OK;

    if (pgs_coll_is_ragged(coll))
        PGS_PG_TRY(check_own_block(caller, op));
    if (call->in.base == call->out.base && pgs_coll_reduces(coll) &&
        !pgs_coll_is_personalized(coll))
        op->in_place = true;
    else if (pgs_overlap(call->in.base, in_span, call->out.base, out_span) &&
             !pgs_op_resolve_overlap(op, caller.group->team.rank, caller.group->team.facts.size))
        return PGS_PG_INVALID(caller, "`in` and `out` overlap, but not as an in-place call's do");
    return PG_OK;
}

/* Inlined into each entry point, where the tests of `call->coll` fold away. */
PGS_INLINE pg_status run(const char *name, pg_group *group, const struct call *call, pg_work **work)
{
    struct pgs_caller caller = {name, group};
    struct pgs_request request;
    if (work)
        *work = NULL;
    PGS_PG_TRY(pgs_check_usable(caller));
    PGS_PG_TRY(describe(caller, call, &request.op));
    pgs_request_init(&request, &group->team, PGS_COLLECTIVE, name);
    return work ? pgs_pg_submit(group, &request, work) : pgs_pg_run(group, &request);
}

static inline struct side even(const void *base, size_t count)
{
    return (struct side){.base = base, .count = count};
}

static inline struct side ragged(const void *base, const size_t *counts, const size_t *offsets)
{
    return (struct side){.base = base, .counts = counts, .offsets = offsets};
}

pg_status pg_barrier(pg_group *group, pg_work **work)
{
    return run(__func__, group, &(struct call){PGS_BARRIER, .type = PG_UINT8}, work);
}

pg_status pg_broadcast(pg_group *group, void *buf, size_t count, pg_dtype type, int root,
                       pg_work **work)
{
    struct call call = {PGS_BCAST, even(buf, count), even(buf, count), type, .root = root};
    return run(__func__, group, &call, work);
}

pg_status pg_reduce(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                    pg_op op, int root, pg_work **work)
{
    struct call call = {PGS_REDUCE, even(in, count), even(out, count), type, op, root};
    return run(__func__, group, &call, work);
}

pg_status pg_allreduce(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                       pg_op op, pg_work **work)
{
    struct call call = {PGS_ALLREDUCE, even(in, count), even(out, count), type, .op = op};
    return run(__func__, group, &call, work);
}

pg_status pg_scan(pg_group *group, const void *in, void *out, size_t count, pg_dtype type, pg_op op,
                  pg_work **work)
{
    struct call call = {PGS_SCAN, even(in, count), even(out, count), type, .op = op};
    return run(__func__, group, &call, work);
}

pg_status pg_exscan(pg_group *group, const void *in, void *out, size_t count, pg_dtype type,
                    pg_op op, pg_work **work)
{
    struct call call = {PGS_EXSCAN, even(in, count), even(out, count), type, .op = op};
    return run(__func__, group, &call, work);
}

pg_status pg_reduce_scatter(pg_group *group, const void *in, void *out, size_t count_per_rank,
                            pg_dtype type, pg_op op, pg_work **work)
{
    struct call call = {PGS_REDUCE_SCATTER_BLOCK, even(in, count_per_rank),
                        even(out, count_per_rank), type, .op = op};
    return run(__func__, group, &call, work);
}

pg_status pg_gather(pg_group *group, const void *in, void *out, size_t count_per_rank,
                    pg_dtype type, int root, pg_work **work)
{
    struct call call = {PGS_GATHER, even(in, count_per_rank), even(out, count_per_rank), type,
                        .root = root};
    return run(__func__, group, &call, work);
}

pg_status pg_scatter(pg_group *group, const void *in, void *out, size_t count_per_rank,
                     pg_dtype type, int root, pg_work **work)
{
    struct call call = {PGS_SCATTER, even(in, count_per_rank), even(out, count_per_rank), type,
                        .root = root};
    return run(__func__, group, &call, work);
}

pg_status pgs_pg_allgather(const char *name, pg_group *group, const void *in, void *out,
                           size_t count_per_rank, pg_dtype type, pg_work **work)
{
    struct call call = {PGS_ALLGATHER, even(in, count_per_rank), even(out, count_per_rank),
                        .type = type};
    return run(name, group, &call, work);
}

pg_status pg_allgather(pg_group *group, const void *in, void *out, size_t count_per_rank,
                       pg_dtype type, pg_work **work)
{
    return pgs_pg_allgather(__func__, group, in, out, count_per_rank, type, work);
}

pg_status pg_alltoall(pg_group *group, const void *in, void *out, size_t count_per_rank,
                      pg_dtype type, pg_work **work)
{
    struct call call = {PGS_ALLTOALL, even(in, count_per_rank), even(out, count_per_rank),
                        .type = type};
    return run(__func__, group, &call, work);
}

pg_status pg_reduce_scatterv(pg_group *group, const void *in, void *out, const size_t *counts,
                             pg_dtype type, pg_op op, pg_work **work)
{
    bool readable = counts && group && pgs_world;
    struct call call = {PGS_REDUCE_SCATTER, ragged(in, counts, NULL),
                        even(out, readable ? counts[group->team.rank] : 0), type, .op = op};
    return run(__func__, group, &call, work);
}

pg_status pg_gatherv(pg_group *group, const void *in, size_t in_count, void *out,
                     const size_t *out_counts, const size_t *out_offsets, pg_dtype type, int root,
                     pg_work **work)
{
    struct call call = {PGS_GATHERV, even(in, in_count), ragged(out, out_counts, out_offsets), type,
                        .root = root};
    return run(__func__, group, &call, work);
}

pg_status pg_scatterv(pg_group *group, const void *in, const size_t *in_counts,
                      const size_t *in_offsets, void *out, size_t out_count, pg_dtype type,
                      int root, pg_work **work)
{
    struct call call = {PGS_SCATTERV, ragged(in, in_counts, in_offsets), even(out, out_count), type,
                        .root = root};
    return run(__func__, group, &call, work);
}

pg_status pg_allgatherv(pg_group *group, const void *in, size_t in_count, void *out,
                        const size_t *out_counts, const size_t *out_offsets, pg_dtype type,
                        pg_work **work)
{
    struct call call = {PGS_ALLGATHERV, even(in, in_count), ragged(out, out_counts, out_offsets),
                        .type = type};
    return run(__func__, group, &call, work);
}

pg_status pg_alltoallv(pg_group *group, const void *in, const size_t *in_counts,
                       const size_t *in_offsets, void *out, const size_t *out_counts,
                       const size_t *out_offsets, pg_dtype type, pg_work **work)
{
    struct call call = {PGS_ALLTOALLV, ragged(in, in_counts, in_offsets),
                        ragged(out, out_counts, out_offsets), .type = type};
    return run(__func__, group, &call, work);
}
