/* What only shows across nodes: reductions that round once and give one set of bits although they
 * have several stages, and failures between ranks that share no memory. The last rank must be on
 * another node than the first. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pg.h"
#include "tests/support/mpi_suite.h"

#define LONGEST 70001

#define ACROSS(call, ...) \
    ASSERT_PATH(#call, "multi-node", NULL, ck_assert_int_eq(call(__VA_ARGS__, NULL), PG_OK))

/* On both sides of each change of algorithm. */
static const size_t lengths[] = {1, 5, 1000, LONGEST};

/* Runs the three kinds of reduction on one value from each rank, repeated to `length`. */
static void assert_reduces_to(pg_dtype type, pg_op op, size_t length, const void *mine,
                              const void *expected)
{
    size_t unit = pg_dtype_size(type);
    size_t per_rank = pgs_div_up(length, (size_t)test_size);
    char *in = test_alloc(per_rank * test_size * unit);
    for (size_t i = 0; i < per_rank * test_size; i++)
        memcpy(in + i * unit, mine, unit);

    for (int kind = 0; kind < 3; kind++) {
        test_context("type %d, op %d, %zu elements, kind %d", type, op, length, kind);
        char *out = test_alloc(length * unit);
        size_t results = length;
        if (kind == 0) {
            ACROSS(pg_allreduce, pg_world(), in, out, length, type, op);
        } else if (kind == 1) {
            ACROSS(pg_reduce, pg_world(), in, out, length, type, op, test_size - 1);
            results = test_rank == test_size - 1 ? length : 0;
        } else {
            ACROSS(pg_reduce_scatter, pg_world(), in, out, per_rank, type, op);
            results = per_rank;
        }
        for (size_t i = 0; i < results; i++)
            ck_assert(memcmp(out + i * unit, expected, unit) == 0);
        free(out);
    }
    free(in);
}

/* 256 + 1 is no bfloat16, and 2048 + 1 no float16: any stage that rounded would lose the ones. */
START_TEST(half_types_round_once)
{
    int ones = (test_size - 1) / 2 * 2;
    bool adds_one = test_rank <= ones;
    uint16_t bfloat = test_rank == 0 ? 0x4380 : adds_one ? 0x3f80 : 0;
    uint16_t half = test_rank == 0 ? 0x6800 : adds_one ? 0x3c00 : 0;
    assert_reduces_to(PG_BFLOAT16, PG_SUM, lengths[_i], &bfloat, &(uint16_t){0x4380 + ones / 2});
    assert_reduces_to(PG_FLOAT16, PG_SUM, lengths[_i], &half, &(uint16_t){0x6800 + ones / 2});
}
END_TEST

START_TEST(averages_divide_once)
{
    /* Any node's own average of these would lose a remainder. */
    int32_t whole = test_rank == 0 ? -1 : test_rank == test_size - 1 ? 1 - 3 * test_size : 0;
    assert_reduces_to(PG_INT32, PG_AVG, lengths[_i], &whole, &(int32_t){-3});

    double real = test_rank;
    assert_reduces_to(PG_FLOAT64, PG_AVG, lengths[_i], &real, &(double){(test_size - 1) / 2.0});

    /* The sum is beyond the largest float16. */
    const uint16_t largest = 0x7bff;
    assert_reduces_to(PG_FLOAT16, PG_AVG, lengths[_i], &largest, &largest);
}
END_TEST

/* Sums of these depend on their order. */
static float *awkward_floats(void)
{
    float *values = test_alloc(LONGEST * sizeof(float));
    for (int i = 0; i < LONGEST; i++)
        values[i] = (float)((i * 31 + test_rank * 17) % 1009 - 504) / (float)(test_rank * 4 + 3);
    return values;
}

START_TEST(every_rank_root_and_length_gets_the_same_bits)
{
    size_t bytes = lengths[_i] * sizeof(float);
    float *in = awkward_floats();
    float *first = test_alloc(LONGEST * sizeof(float));
    float *out = test_alloc(bytes);
    ACROSS(pg_allreduce, pg_world(), in, first, LONGEST, PG_FLOAT32, PG_SUM);
    ck_assert_int_eq(pg_broadcast(pg_world(), first, LONGEST, PG_FLOAT32, 0, NULL), PG_OK);

    ACROSS(pg_allreduce, pg_world(), in, out, lengths[_i], PG_FLOAT32, PG_SUM);
    ck_assert_mem_eq(out, first, bytes);
    for (int root = 0; root < test_size; root++) {
        memset(out, 0, bytes);
        ACROSS(pg_reduce, pg_world(), in, out, lengths[_i], PG_FLOAT32, PG_SUM, root);
        if (test_rank == root)
            ck_assert_mem_eq(out, first, bytes);
    }
    free(in);
    free(first);
    free(out);
}
END_TEST

/* A group of the first and the last rank, set up; NULL on the others. */
static pg_group *far_pair(void)
{
    if (test_rank != 0 && test_rank != test_size - 1)
        return NULL;
    pg_group *pair = NULL;
    ck_assert_int_eq(pg_group_create(pg_world(), (int[]){0, test_size - 1}, 2, NULL, &pair), PG_OK);
    ACROSS(pg_barrier, pair);
    return pair;
}

static void assert_fails(pg_status status, pg_status expected, const char *words)
{
    ck_assert_msg(status == expected && strstr(pg_last_error(), words), "%s: %s",
                  pg_status_name(status), pg_last_error());
}

/* The barrier comes first, or the rank that is still in a call would hear that its peer has left.
 */
static void part(pg_group *pair)
{
    ck_assert_int_eq(pg_barrier(pg_world(), NULL), PG_OK);
    if (pair)
        ck_assert_int_eq(pg_group_destroy(pair), PG_OK);
}

START_TEST(a_timeout_names_the_rank_on_the_other_node)
{
    pg_group *pair = far_pair();
    if (test_rank == 0) {
        int value = 0;
        pg_group_set_timeout(pair, 0.05);
        assert_fails(pg_broadcast(pair, &value, 1, PG_INT32, 1, NULL), PG_ERR_TIMEOUT, "rank 1");
    }
    part(pair);
}
END_TEST

START_TEST(another_size_on_the_other_node_is_an_error)
{
    pg_group *pair = far_pair();
    int values[2] = {0};
    if (pair) {
        pg_status status =
            pg_allreduce(pair, values, values, pg_rank(pair) ? 2 : 1, PG_INT32, PG_SUM, NULL);
        if (pg_rank(pair) == 0)
            assert_fails(status, PG_ERR_TRUNCATED, "rank 1, on another node, sent more");
        else
            assert_fails(status, PG_ERR_MISMATCH, "rank 0, on another node, sent less");
    }
    part(pair);
}
END_TEST

START_TEST(a_failed_call_has_sent_its_block)
{
    pg_group *pair = far_pair();
    int *mine = test_alloc(sizeof(int) * LONGEST), *all = test_alloc(2 * sizeof(int) * LONGEST);
    for (int i = 0; i < LONGEST; i++)
        mine[i] = 1;
    if (pair && pg_rank(pair) == 0) {
        assert_fails(
            pg_allgatherv(pair, mine, LONGEST, all, (size_t[]){LONGEST, 1}, NULL, PG_INT32, NULL),
            PG_ERR_TRUNCATED, "rank 1, on another node, sent more");
        for (int i = LONGEST - 1; i >= 0; i--)
            mine[i] = 0;
    } else if (pair) {
        ACROSS(pg_allgatherv, pair, mine, 2, all, ((size_t[]){LONGEST, 2}), NULL, PG_INT32);
        for (int i = 0; i < LONGEST; i++)
            ck_assert_int_eq(all[i], 1);
    }
    part(pair);
    free(mine);
    free(all);
}
END_TEST

START_TEST(an_alltoallv_block_never_overruns_its_room)
{
    pg_group *pair = far_pair();
    int in[3] = {1, 2, 3};
    int out[2] = {0};
    if (pair && pg_rank(pair) == 0) {
        ACROSS(pg_alltoallv, pair, in, ((size_t[]){0, 2}), NULL, out, ((size_t[]){0, 0}), NULL,
               PG_INT32);
    } else if (pair) {
        assert_fails(pg_alltoallv(pair, in, (size_t[]){0, 0}, NULL, out, (size_t[]){1, 0}, NULL,
                                  PG_INT32, NULL),
                     PG_ERR_TRUNCATED, "rank 0 sent 8 bytes");
        ck_assert_int_eq(out[1], 0);
    }
    part(pair);
}
END_TEST

/* Each rank in turn leaves too little room for each other, on its node or beyond. */
START_TEST(a_truncated_alltoallv_holds_up_nobody)
{
    const int length = (int)lengths[_i];
    int *counts = test_alloc(3 * sizeof(int) * test_size);
    int *rooms = counts + test_size, *displs = rooms + test_size;
    int *in = test_alloc(sizeof(int) * length * test_size);
    for (int i = 0; i < length * test_size; i++)
        in[i] = test_rank + 1;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int pair = 0; pair < test_size * test_size; pair++) {
        const int cut = test_rank == pair / test_size ? pair % test_size : -1;
        test_context("rank %d has no room for rank %d", pair / test_size, pair % test_size);
        for (int rank = 0; rank < test_size; rank++) {
            counts[rank] = length;
            rooms[rank] = rank == cut ? length / 2 : length;
            displs[rank] = rank * length;
        }
        int *out = test_alloc(sizeof(int) * length * test_size), code;
        ASSERT_PATH("MPI_Alltoallv", "multi-node", NULL,
                    code = MPI_Alltoallv(in, counts, displs, MPI_INT, out, rooms, displs, MPI_INT,
                                         MPI_COMM_WORLD));
        MPI_Error_class(code, &code);
        ck_assert_int_eq(code, cut < 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        for (int i = 0; i < length * test_size; i++)
            if (i / length != cut || i % length >= rooms[cut])
                ck_assert_int_eq(out[i], i / length == cut ? 0 : i / length + 1);
        free(out);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    free(counts);
    free(in);
}
END_TEST

START_TEST(an_allgatherv_may_name_more_than_is_sent)
{
    const int room = (int)lengths[_i] + 3, sent = (int)lengths[_i];
    int *counts = test_alloc(2 * sizeof(int) * test_size), *displs = counts + test_size;
    int *mine = test_alloc(sizeof(int) * sent), *all = test_alloc(sizeof(int) * room * test_size);
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = room;
        displs[rank] = rank * room;
    }
    for (int i = 0; i < sent; i++)
        mine[i] = test_rank + i + 1;
    ASSERT_PATH("MPI_Allgatherv", "multi-node", NULL,
                MPI_Allgatherv(mine, sent, MPI_INT, all, counts, displs, MPI_INT, MPI_COMM_WORLD));
    for (int i = 0; i < room * test_size; i++)
        ck_assert_int_eq(all[i], i % room < sent ? i / room + i % room + 1 : 0);
    free(counts);
    free(mine);
    free(all);
}
END_TEST

/* The others wait long enough to look into their messages, of which some have ended by then. */
START_TEST(a_late_rank_changes_nothing)
{
    const float one = 1, sum = (float)test_size;
    for (int turn = 0; turn < 10 * test_size; turn++) {
        if (test_rank == turn % test_size)
            usleep(2000 + 50 * (unsigned)turn);
        assert_reduces_to(PG_FLOAT32, PG_SUM, lengths[_i], &one, &sum);
    }
}
END_TEST

int main(void)
{
    ck_assert_int_eq(pg_init(), PG_OK);
    test_mpi_join();
    Suite *suite = suite_create("across");
    TCase *bits = test_case(suite, "bits");
    tcase_add_loop_test(bits, half_types_round_once, 0, PGS_COUNT_OF(lengths));
    tcase_add_loop_test(bits, averages_divide_once, 0, PGS_COUNT_OF(lengths));
    tcase_add_loop_test(bits, every_rank_root_and_length_gets_the_same_bits, 0,
                        PGS_COUNT_OF(lengths));
    tcase_add_loop_test(bits, a_late_rank_changes_nothing, 2, PGS_COUNT_OF(lengths));
    tcase_add_loop_test(test_case(suite, "lax"), an_allgatherv_may_name_more_than_is_sent, 0,
                        PGS_COUNT_OF(lengths));
    TCase *failures = test_case(suite, "failures");
    tcase_add_test(failures, a_timeout_names_the_rank_on_the_other_node);
    tcase_add_test(failures, another_size_on_the_other_node_is_an_error);
    tcase_add_loop_test(failures, a_failed_call_has_sent_its_block, 0, 5);
    tcase_add_test(failures, an_alltoallv_block_never_overruns_its_room);
    tcase_add_loop_test(failures, a_truncated_alltoallv_holds_up_nobody, 0, PGS_COUNT_OF(lengths));
    int status = test_run(suite);
    ck_assert_int_eq(pg_finalize(), PG_OK);
    return status;
}
