/* Counts and offsets beyond 2^31, on two ranks with one buffer of 2 GiB each. */
#include <stdlib.h>

#include "tests/shim/pg/support.h"

#define COUNT (((size_t)1 << 31) + 4099)
#define STRIDE 65521 /* only so many bytes are written and checked, and the last */

static uint8_t *bytes;

static void mark(size_t count, int salt)
{
    for (size_t at = (count - 1) % STRIDE; at < count; at += STRIDE)
        bytes[at] = (uint8_t)(at % 97 + (size_t)salt);
}

static void expect_marks(size_t count, int salt)
{
    for (size_t at = (count - 1) % STRIDE; at < count; at += STRIDE)
        ck_assert_msg(bytes[at] == (uint8_t)(at % 97 + (size_t)salt), "byte %zu is wrong", at);
}

START_TEST(message)
{
    pg_envelope envelope;
    mark(COUNT, rank);
    if (rank == 0) {
        OK(pg_send(group, bytes, COUNT, PG_UINT8, 1, 0));
    } else {
        OK(pg_recv(group, bytes, COUNT + 1, PG_UINT8, 0, 0, &envelope));
        ck_assert_uint_eq(envelope.count, COUNT);
    }
    expect_marks(COUNT, 0);
}
END_TEST

START_TEST(broadcast_and_allreduce)
{
    mark(COUNT, rank + 2);
    ASSERT_PATH("pg_broadcast", expected_path(false), NULL,
                OK(pg_broadcast(group, bytes, COUNT, PG_UINT8, 1, NULL)));
    expect_marks(COUNT, 3);

    pg_work *work;
    mark(COUNT, rank + 4);
    ASSERT_PATH("pg_allreduce", expected_path(true), NULL, {
        OK(pg_allreduce(group, bytes, bytes, COUNT, PG_UINT8, PG_MAX, &work));
        finish(work);
    });
    expect_marks(COUNT, 5);
}
END_TEST

/* Rank 1's block is huge; rank 0's is small, lies far out, and is all that rank 0 sends. */
START_TEST(ragged)
{
    const size_t counts[] = {1, COUNT};
    const size_t offsets[] = {COUNT, 0};
    mark(COUNT, rank + 6);
    bytes[COUNT] = (uint8_t)(rank + 8);
    ASSERT_PATH(
        "pg_allgatherv", expected_path(false), NULL,
        OK(pg_allgatherv(group, bytes, counts[rank], bytes, counts, offsets, PG_UINT8, NULL)));
    expect_marks(COUNT, 7);
    ck_assert_uint_eq(bytes[COUNT], 8);
}
END_TEST

static Suite *make_suite(void)
{
    group = pg_world();
    rank = pg_rank(group);
    ck_assert_int_eq(pg_size(group), 2);
    bytes = test_alloc(COUNT + 1);
    Suite *suite = suite_create("pg, large");
    TCase *tests = test_case(suite, "large");
    tcase_add_test(tests, message);
    tcase_add_test(tests, broadcast_and_allreduce);
    tcase_add_test(tests, ragged);
    return suite;
}

int main(void)
{
    int status = run_pg_suite(make_suite);
    free(bytes);
    return status;
}
