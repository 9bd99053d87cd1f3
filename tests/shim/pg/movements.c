/* The collectives that only move data. Every byte says where it comes from and goes to. */
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

#define MOST_RANKS 64
#define HOLE 0xee

enum call {
    BROADCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    GATHERV,
    SCATTERV,
    ALLGATHERV,
    ALLTOALLV,
    CALLS
};

static const struct {
    const char *name;
    bool from_root, to_root;     /* it alone sends; it alone receives */
    bool personalized, collects; /* `in`, `out` has a block for each rank */
} calls[] = {
    {"pg_broadcast", true, false, false, false}, {"pg_gather", false, true, false, true},
    {"pg_scatter", true, false, true, false},    {"pg_allgather", false, false, false, true},
    {"pg_alltoall", false, false, true, true},   {"pg_gatherv", false, true, false, true},
    {"pg_scatterv", true, false, true, false},   {"pg_allgatherv", false, false, false, true},
    {"pg_alltoallv", false, false, true, true},
};

enum placement {
    APART,
    IN_PLACE,
    OWN_BLOCK,
    PLACEMENTS
};

struct trial {
    enum call call;
    enum placement placement;
    bool asynchronous;
    bool with_offsets; /* backwards and with holes; otherwise NULL is passed */
    pg_dtype type;
    size_t count;
    int root;
};

struct side {
    unsigned char *base;
    int blocks;
    size_t bytes;
    size_t counts[MOST_RANKS], offsets[MOST_RANKS];
};

/* Symmetric for an alltoallv in place. */
static size_t count_between(const struct trial *trial, int from, int to)
{
    if (trial->call < GATHERV)
        return trial->count;
    int key = trial->call == SCATTERV ? to : from;
    if (trial->call == ALLTOALLV)
        key = trial->placement == APART ? from + 3 * to : from + to;
    return trial->count * (size_t)((key + 1) % 4) / 2;
}

static unsigned char byte_between(const struct trial *trial, int from, int to, size_t at)
{
    return (unsigned char)(at % 251 + 17 * (size_t)from +
                           (calls[trial->call].personalized ? 5 * to : 0));
}

static void lay_out(const struct trial *trial, bool sending, struct side *side)
{
    bool from_root = calls[trial->call].from_root;
    bool each = sending ? calls[trial->call].personalized : calls[trial->call].collects;
    bool used = rank == trial->root || !(sending ? from_root : calls[trial->call].to_root);
    bool scattered = each && trial->with_offsets && trial->call >= GATHERV;
    size_t end = 0;
    side->blocks = !used ? 0 : each ? size : 1;
    for (int i = 0; i < side->blocks; i++) {
        int block = scattered ? side->blocks - 1 - i : i;
        int peer = each ? block : trial->root;
        side->counts[block] =
            sending ? count_between(trial, rank, peer) : count_between(trial, peer, rank);
        side->offsets[block] = end + scattered;
        end = side->offsets[block] + side->counts[block];
    }
    side->bytes = end * pg_dtype_size(trial->type);
    side->base = memset(test_alloc(side->bytes + 1), HOLE, side->bytes + 1);
}

/* Writes what the blocks hold before the call (`sending`) or must hold after it. */
static void fill(const struct trial *trial, bool sending, const struct side *side,
                 unsigned char *base)
{
    size_t element = pg_dtype_size(trial->type);
    bool each = sending ? calls[trial->call].personalized : calls[trial->call].collects;
    for (int block = 0; block < side->blocks; block++) {
        int peer = each ? block : trial->root;
        for (size_t at = 0; at < side->counts[block] * element; at++)
            base[side->offsets[block] * element + at] =
                sending ? byte_between(trial, rank, peer, at) : byte_between(trial, peer, rank, at);
    }
}

static pg_status start(const struct trial *trial, const struct side *from, const void *in,
                       const struct side *to, void *out, pg_work **work)
{
    const size_t *in_counts = from->blocks ? from->counts : NULL;
    const size_t *out_counts = to->blocks ? to->counts : NULL;
    const size_t *in_offsets = from->blocks && trial->with_offsets ? from->offsets : NULL;
    const size_t *out_offsets = to->blocks && trial->with_offsets ? to->offsets : NULL;
    pg_dtype type = trial->type;
    int root = trial->root;
    switch (trial->call) {
    case BROADCAST:
        return pg_broadcast(group, out, trial->count, type, root, work);
    case GATHER:
        return pg_gather(group, in, out, trial->count, type, root, work);
    case SCATTER:
        return pg_scatter(group, in, out, trial->count, type, root, work);
    case ALLGATHER:
        return pg_allgather(group, in, out, trial->count, type, work);
    case ALLTOALL:
        return pg_alltoall(group, in, out, trial->count, type, work);
    case GATHERV:
        return pg_gatherv(group, in, from->counts[0], out, out_counts, out_offsets, type, root,
                          work);
    case SCATTERV:
        return pg_scatterv(group, in, in_counts, in_offsets, out, to->counts[0], type, root, work);
    case ALLGATHERV:
        return pg_allgatherv(group, in, from->counts[0], out, out_counts, out_offsets, type, work);
    default:
        return pg_alltoallv(group, in, in_counts, in_offsets, out, out_counts, out_offsets, type,
                            work);
    }
}

static void run(const struct trial *trial)
{
    const char *name = calls[trial->call].name;
    test_context("%s on %s: type %d, count %zu, root %d, placement %d, offsets %d, asynchronous %d",
                 name, pg_group_name(group), trial->type, trial->count, trial->root,
                 trial->placement, trial->with_offsets, trial->asynchronous);
    struct side from = {0};
    struct side to = {0};
    lay_out(trial, true, &from);
    lay_out(trial, false, &to);
    size_t element = pg_dtype_size(trial->type);
    unsigned char *in = from.blocks ? from.base : NULL;
    unsigned char *out = to.blocks ? to.base : NULL;
    unsigned char *input = in; /* where the data lie, whatever the arguments say */
    const struct side *result = &to;
    bool personalized = calls[trial->call].personalized;
    bool collects = calls[trial->call].collects;
    if (in && out && (trial->placement != APART || trial->call == BROADCAST)) {
        bool by_block = trial->placement == OWN_BLOCK;
        if (personalized && !collects) {
            out = in + (by_block ? from.offsets[rank] * element : 0);
            result = &from;
        } else {
            input = out + (collects && !personalized ? to.offsets[rank] * element : 0);
            in = by_block ? input : out;
        }
    }
    fill(trial, true, &from, input);

    pg_work *work = NULL;
    ASSERT_PATH(name, expected_path(trial->asynchronous), NULL, {
        OK(start(trial, &from, in, &to, out, trial->asynchronous ? &work : NULL));
        finish(work);
    });
    ck_assert(result->base);
    unsigned char *wanted = memset(test_alloc(result->bytes + 1), HOLE, result->bytes + 1);
    fill(trial, result == &from, result, wanted);
    ck_assert_msg(memcmp(result->base, wanted, result->bytes + 1) == 0, "the output is wrong");
    free(wanted);
    free(from.base);
    free(to.base);
}

GROUP_TEST(every_type, on_both_groups)
{
    int turn = 0;
    for (pg_dtype type = PG_INT8; type <= PG_COMPLEX128; type++)
        for (enum call call = 0; call < CALLS; call++, turn++)
            run(&(struct trial){call, APART, turn % 2, type % 2, type, 6, turn % size});
}

GROUP_TEST(every_size_and_placement, on_both_groups)
{
    static const size_t counts[] = {0, 1, 300, 20001};
    int turn = 0;
    ck_assert_int_le(size, MOST_RANKS);
    for (size_t i = 0; i < PGS_COUNT_OF(counts); i++)
        for (enum call call = 0; call < CALLS; call++)
            for (enum placement placement = 0; placement < PLACEMENTS; placement++)
                for (int form = 0; form < (call < GATHERV ? 2 : 4); form++)
                    run(&(struct trial){call, placement, form % 2, form / 2, PG_FLOAT32, counts[i],
                                        turn++ / 3 % size});
}

/* One array serves as both buffers, with blocks that interleave but do not meet. */
GROUP_TEST(interleaved_blocks, on_both_groups)
{
    size_t ones[MOST_RANKS];
    size_t even[MOST_RANKS];
    size_t odd[MOST_RANKS];
    int values[2 * MOST_RANKS];
    for (int r = 0; r < size; r++) {
        ones[r] = 1;
        even[r] = 2 * (size_t)r;
        odd[r] = even[r] + 1;
        values[even[r]] = 100 * rank + r;
    }
    for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
        pg_work *work = NULL;
        for (int r = 0; r < size; r++)
            values[odd[r]] = -1;
        OK(pg_alltoallv(group, values, ones, even, values, ones, odd, PG_INT32,
                        asynchronous ? &work : NULL));
        finish(work);
        for (int r = 0; r < size; r++)
            ck_assert(values[odd[r]] == 100 * r + rank && values[even[r]] == 100 * rank + r);
    }
}

/* The last rank enters only after it has heard that the first is still held. */
GROUP_TEST(barriers, on_both_groups)
{
    pg_work *work = NULL;
    ASSERT_PATH("pg_barrier", expected_path(false), NULL, OK(pg_barrier(group, NULL)));
    if (size > 1 && rank == size - 1)
        OK(pg_recv(group, NULL, 0, PG_UINT8, 0, 0, NULL));
    ASSERT_PATH("pg_barrier", expected_path(true), NULL, {
        OK(pg_barrier(group, &work));
        if (size > 1 && rank == 0) {
            RETURNS(PG_ERR_TIMEOUT, "pg_barrier", pg_work_wait_for(work, 0.002));
            OK(pg_send(group, NULL, 0, PG_UINT8, size - 1, 0));
        }
        finish(work);
    });
    for (int round = 0; round < 3; round++) {
        int missing = -1;
        OK(pg_monitored_barrier(group, PG_FOREVER, NULL, &missing));
        ck_assert_int_eq(missing, 0);
    }
}

void add_movement_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "movements");
    tcase_add_test(tests, every_size_and_placement);
    tcase_add_test(tests, every_type);
    tcase_add_test(tests, interleaved_blocks);
    tcase_add_test(tests, barriers);
}
