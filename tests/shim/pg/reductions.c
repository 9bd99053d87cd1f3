/* Every reducing collective, for every type and op, against results worked out here. */
#include <stdlib.h>

#include "tests/shim/pg/suites.h"
#include "tests/support/reference.h"

#define GUARD 0x5a

enum call {
    REDUCE,
    ALLREDUCE,
    SCAN,
    EXSCAN,
    REDUCE_SCATTER,
    REDUCE_SCATTERV,
    CALLS
};

enum placement {
    APART,
    IN_PLACE,
    OWN_BLOCK, /* the output is this rank's block of the input */
    PLACEMENTS
};

struct trial {
    enum call call;
    enum placement placement;
    bool asynchronous;
    pg_dtype type;
    pg_op op;
    size_t count;
    int root;
};

static const char *const names[] = {"pg_reduce", "pg_allreduce",      "pg_scan",
                                    "pg_exscan", "pg_reduce_scatter", "pg_reduce_scatterv"};

/* The inputs repeat, so a long array needs few results of the slow reference. */
#define PERIOD ((size_t)101)

static struct pgs_reduction reduction_of(pg_dtype type, pg_op op)
{
    static const uint8_t elems[] = {[PG_INT8] = PGS_I8,
                                    [PG_INT16] = PGS_I16,
                                    [PG_INT32] = PGS_I32,
                                    [PG_INT64] = PGS_I64,
                                    [PG_UINT8] = PGS_U8,
                                    [PG_UINT16] = PGS_U16,
                                    [PG_UINT32] = PGS_U32,
                                    [PG_UINT64] = PGS_U64,
                                    [PG_BOOL] = PGS_BOOL,
                                    [PG_FLOAT16] = PGS_F16,
                                    [PG_BFLOAT16] = PGS_BF16,
                                    [PG_FLOAT32] = PGS_F32,
                                    [PG_FLOAT64] = PGS_F64,
                                    [PG_COMPLEX64] = PGS_COMPLEX_F32,
                                    [PG_COMPLEX128] = PGS_COMPLEX_F64};
    static const uint8_t ops[] = {
        [PG_SUM] = PGS_SUM, [PG_PRODUCT] = PGS_PROD, [PG_MIN] = PGS_MIN, [PG_MAX] = PGS_MAX,
        [PG_AVG] = PGS_AVG, [PG_BAND] = PGS_BAND,    [PG_BOR] = PGS_BOR, [PG_BXOR] = PGS_BXOR};
    return (struct pgs_reduction){elems[type], op > PG_BXOR ? PGS_USER : ops[op]};
}

/* Extremes, top bits and NaNs wherever the order of reduction cannot matter. */
static void fill_period(const struct trial *trial, int from, void *values)
{
    struct pgs_reduction reduction = reduction_of(trial->type, trial->op);
    uint64_t seed = 1 + (uint64_t)from;
    if (reduction.elem <= PGS_BOOL || trial->op == PG_MIN || trial->op == PG_MAX)
        reference_fill(reduction.elem, values, PERIOD, &seed);
    else
        reference_fill_exact(reduction.elem, values, PERIOD, &seed);
    for (size_t i = 0; trial->type == PG_BOOL && i < PERIOD; i++)
        ((uint8_t *)values)[i] &= 1;
}

/* `out` holds elements from `first` on. */
static void check(const struct trial *trial, const char *out, size_t first, size_t count)
{
    struct pgs_reduction reduction = reduction_of(trial->type, trial->op);
    size_t element = pg_dtype_size(trial->type);
    char *inputs = test_alloc((size_t)size * PERIOD * element);
    int reduced = trial->call == SCAN ? rank + 1 : trial->call == EXSCAN ? rank : size;
    const void **each = test_alloc((size_t)size * sizeof *each);
    for (int from = 0; from < size; from++) {
        each[from] = inputs + (size_t)from * PERIOD * element;
        fill_period(trial, from, inputs + (size_t)from * PERIOD * element);
    }
    for (size_t i = 0; i < pgs_min(count, PERIOD); i++) {
        long double wanted;
        reference_reduce(reduction, &wanted, each, reduced, (first + i) % PERIOD * element);
        ck_assert_msg(reference_equal(reduction.elem, out + i * element, &wanted),
                      "element %zu is wrong", i);
    }
    ck_assert(count <= PERIOD ||
              memcmp(out, out + PERIOD * element, (count - PERIOD) * element) == 0);
    free(inputs);
    free(each);
}

static void start(const struct trial *trial, const void *in, void *out, const size_t *counts,
                  pg_work **work)
{
    pg_dtype type = trial->type;
    if (trial->call == REDUCE)
        OK(pg_reduce(group, in, rank == trial->root ? out : NULL, trial->count, type, trial->op,
                     trial->root, work));
    else if (trial->call == ALLREDUCE)
        OK(pg_allreduce(group, in, out, trial->count, type, trial->op, work));
    else if (trial->call == SCAN)
        OK(pg_scan(group, in, out, trial->count, type, trial->op, work));
    else if (trial->call == EXSCAN)
        OK(pg_exscan(group, in, rank > 0 ? out : NULL, trial->count, type, trial->op, work));
    else if (trial->call == REDUCE_SCATTER)
        OK(pg_reduce_scatter(group, in, out, trial->count, type, trial->op, work));
    else
        OK(pg_reduce_scatterv(group, in, out, counts, type, trial->op, work));
}

static void run(const struct trial *trial)
{
    test_context("%s on %s: type %d, op %d, count %zu, placement %d, asynchronous %d",
                 names[trial->call], pg_group_name(group), trial->type, trial->op, trial->count,
                 trial->placement, trial->asynchronous);
    size_t element = pg_dtype_size(trial->type);
    size_t *counts = test_alloc((size_t)size * sizeof *counts);
    size_t total = 0;
    size_t first = 0;
    for (int r = 0; r < size; r++) {
        counts[r] =
            trial->call == REDUCE_SCATTERV ? trial->count * ((size_t)(r + 2) % 3) : trial->count;
        first = r == rank ? total : first;
        total += counts[r];
    }
    size_t mine = trial->call == REDUCE && rank != trial->root ? 0 : counts[rank];
    if (trial->call == EXSCAN && rank == 0)
        mine = 0;
    if (trial->call < REDUCE_SCATTER)
        total = trial->count, first = 0;

    char *in = test_alloc(pgs_round_up(total + 1, PERIOD) * element);
    char *apart = memset(test_alloc(mine * element + 1), GUARD, mine * element + 1);
    fill_period(trial, rank, in);
    for (size_t at = PERIOD; at < total; at += PERIOD)
        memcpy(in + at * element, in, PERIOD * element);
    in[total * element] = GUARD;
    char *out = trial->placement == APART
                    ? apart
                    : in + (trial->placement == OWN_BLOCK ? first * element : 0);

    pg_work *work = NULL;
    ASSERT_PATH(names[trial->call], expected_path(trial->asynchronous), NULL, {
        start(trial, in, out, counts, trial->asynchronous ? &work : NULL);
        memset(counts, 0xff, (size_t)size * sizeof *counts); /* the call has its own copy */
        finish(work);
    });
    check(trial, out, first, mine);
    ck_assert(apart[mine * element] == GUARD && in[total * element] == GUARD);
    free(counts);
    free(in);
    free(apart);
}

GROUP_TEST(every_type_and_op, on_both_groups)
{
    int turn = 0;
    for (pg_dtype type = PG_INT8; type <= PG_COMPLEX128; type++)
        for (pg_op op = PG_SUM; op <= PG_BXOR; op++) {
            if (!reference_is_defined(reduction_of(type, op))) {
                char buffer[16] = {0};
                RETURNS(PG_ERR_INVALID, "does not suit",
                        pg_allreduce(group, buffer, buffer, 1, type, op, NULL));
                continue;
            }
            for (enum call call = 0; call < CALLS; call++, turn++)
                for (int asynchronous = 0; asynchronous < 2; asynchronous++)
                    run(&(struct trial){call, (turn + turn / CALLS) % PLACEMENTS, asynchronous,
                                        type, op, 70, turn / CALLS % size});
        }
}

GROUP_TEST(every_size_and_placement, on_both_groups)
{
    static const size_t counts[] = {0, 1, 700, 40001};
    int turn = 0;
    for (size_t i = 0; i < PGS_COUNT_OF(counts); i++)
        for (enum call call = 0; call < CALLS; call++)
            for (enum placement placement = 0; placement < PLACEMENTS; placement++, turn++)
                for (int asynchronous = 0; asynchronous < 2; asynchronous++)
                    run(&(struct trial){
                        call, placement, asynchronous, turn % 2 ? PG_BFLOAT16 : PG_INT32,
                        turn % 4 < 2 ? PG_SUM : PG_AVG, counts[i], size - 1 - turn % size});
}

/* The context is the width. */
static void compose(const void *in, void *inout, size_t count, void *context)
{
    for (size_t i = 0; i < count * *(const size_t *)context; i++)
        ((uint32_t *)inout)[i] =
            reference_user_op(((const uint32_t *)in)[i], ((uint32_t *)inout)[i]);
}

GROUP_TEST(user_ops, on_both_groups)
{
    static const size_t cases[][2] = {{1, 0}, {1, 5}, {3, 702}, {7, 40005}, {40001, 40001}};
    int turn = 0;
    for (size_t i = 0; i < PGS_COUNT_OF(cases); i++) {
        pg_op_options options = PG_OP_OPTIONS_INIT;
        options.width = cases[i][0];
        pg_op op;
        OK(pg_op_create(compose, &options.width, PG_UINT32, options.width > 1 ? &options : NULL,
                        &op));
        for (enum call call = 0; call < CALLS; call++)
            for (int asynchronous = 0; asynchronous < 2; asynchronous++, turn++)
                run(&(struct trial){call, (turn + i) % PLACEMENTS, asynchronous, PG_UINT32, op,
                                    cases[i][1], turn % size});
        OK(pg_op_free(op));
    }
}

GROUP_TEST(the_life_of_a_user_op, on_both_groups)
{
    pg_op_options options = PG_OP_OPTIONS_INIT;
    uint32_t values[2] = {1, 1};
    pg_op op;
    RETURNS(PG_ERR_INVALID, "`function` is NULL", pg_op_create(NULL, NULL, PG_UINT32, NULL, &op));
    RETURNS(PG_ERR_INVALID, "`op` is NULL", pg_op_create(compose, NULL, PG_UINT32, NULL, NULL));
    RETURNS(PG_ERR_INVALID, "not a pg_dtype", pg_op_create(compose, NULL, 0, NULL, &op));
    options.width = 0;
    RETURNS(PG_ERR_INVALID, "width", pg_op_create(compose, NULL, PG_UINT32, &options, &op));
    options.width = 2;
    OK(pg_op_create(compose, &options.width, PG_UINT32, &options, &op));
    RETURNS(PG_ERR_INVALID, "made for uint32",
            pg_allreduce(group, values, values, 2, PG_INT32, op, NULL));
    RETURNS(PG_ERR_INVALID, "multiple",
            pg_allreduce(group, values, values, 1, PG_UINT32, op, NULL));

    pg_work *work;
    OK(pg_allreduce(group, values, values, 2, PG_UINT32, op, &work));
    OK(pg_op_free(op));
    finish(work);
    ck_assert_int_eq((uint16_t)values[1], size);
    RETURNS(PG_ERR_INVALID, "was freed",
            pg_allreduce(group, values, values, 2, PG_UINT32, op, NULL));
    RETURNS(PG_ERR_INVALID, "was freed", pg_op_free(op));
    RETURNS(PG_ERR_INVALID, "not from pg_op_create", pg_op_free(PG_SUM));
}

/* Rank 0 gives `first`, and all others `others`. */
static float reduce_halves(pg_dtype type, pg_op op, float first, float others, bool asynchronous)
{
    enum pgs_elem half = reduction_of(type, op).elem;
    uint16_t value = reference_narrow(half, rank == 0 ? first : others);
    pg_work *work = NULL;
    OK(pg_allreduce(group, &value, &value, 1, type, op, asynchronous ? &work : NULL));
    finish(work);
    return reference_widen(half, value);
}

GROUP_TEST(halves_accumulate_in_float, on_both_groups)
{
    for (int way = 0; way < 2; way++) {
        /* In the half type itself each 1 would be rounded away, and the last sum would overflow. */
        ck_assert(reduce_halves(PG_FLOAT16, PG_SUM, 2048, 1, way) ==
                  reference_widen(PGS_F16, reference_narrow(PGS_F16, 2047 + size)));
        ck_assert(reduce_halves(PG_BFLOAT16, PG_SUM, 256, 1, way) ==
                  reference_widen(PGS_BF16, reference_narrow(PGS_BF16, 255 + size)));
        ck_assert(reduce_halves(PG_FLOAT16, PG_AVG, 60000, 60000, way) == 60000);
    }
}

/* Under PGSHIM_REPRODUCIBLE even the host's call must add in rank order. */
GROUP_TEST(rank_order, on_both_groups)
{
    float sum = 0;
    float mine = 0;
    for (int r = 0; r < size; r++) {
        float term = r % 3 == 1 ? 1 : r % 3 == 0 ? 1e8F : -1e8F;
        sum += term;
        mine = r == rank ? term : mine;
    }
    pg_work *work;
    OK(pg_allreduce(group, &mine, &mine, 1, PG_FLOAT32, PG_SUM, &work));
    finish(work);
    ck_assert_float_eq(mine, sum);
}

GROUP_TEST(shared_memory, on_both_groups)
{
    const size_t count = 300000;
    void *memory;
    OK(pg_alloc(count * sizeof(int), &memory));
    ck_assert((uintptr_t)memory % 64 == 0);
    int *values = rank == 1 ? test_alloc(count * sizeof(int)) : memory;
    for (size_t i = 0; i < count; i++)
        values[i] = (int)i + rank;
    OK(pg_allreduce(group, values, values, count, PG_INT32, PG_MAX, NULL));
    for (size_t i = 0; i < count; i++)
        ck_assert(values[i] == (int)i + size - 1);
    if (values != memory)
        free(values);
    pg_free(memory);
}

void add_reduction_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "reductions");
    tcase_add_test(tests, every_type_and_op);
    tcase_add_test(tests, every_size_and_placement);
    if (!test_option("no-user-ops")) {
        tcase_add_test(tests, user_ops);
        tcase_add_test(tests, the_life_of_a_user_op);
    }
    tcase_add_test(tests, halves_accumulate_in_float);
    tcase_add_test(tests, shared_memory);
    if (getenv("PGSHIM_REPRODUCIBLE"))
        tcase_add_test(tests, rank_order);
}
