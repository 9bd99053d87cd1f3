/* Copies around the caches, and when a rank chooses them. */
#include <string.h>

#include "algos/shm/blocks.h"
#include "tests/support/suite.h"

START_TEST(a_copy_touches_exactly_its_bytes)
{
    static const size_t lengths[] = {0, 1, 63, 64, 65, 128, 191, 9001};
    static alignas(PGS_CACHE_LINE) unsigned char from[9200], to[9200], expected[9200];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(1 + i % 251);
    for (size_t i = 0; i < PGS_COUNT_OF(lengths); i++) {
        memset(to, 0, sizeof to);
        memset(expected, 0, sizeof expected);
        pgs_copy_bypassing(to + _i, from + _i / 3, lengths[i]);
        memcpy(expected + _i, from + _i / 3, lengths[i]);
        ck_assert_mem_eq(to, expected, sizeof to);
    }
}
END_TEST

/* How many of 1,024 fills bypass the caches on a machine with these costs. The scheduler takes the
 * core away during every fifth. */
static int bypassed(struct pgs_filler *filler, unsigned through, unsigned around)
{
    int count = 0;
    for (int fill = 0; fill < 1024; fill++) {
        bool bypasses = pgs_filler_bypasses(filler);
        count += bypasses;
        pgs_filler_note(filler, (bypasses ? around : through) + (fill % 5 == 0 ? 100000 : 0));
    }
    return count;
}

START_TEST(a_filler_follows_the_cores_as_they_move)
{
    struct pgs_filler filler = {0};
    ck_assert_int_lt(bypassed(&filler, 30, 50), 10);
    ck_assert_int_gt(bypassed(&filler, 200, 50), 990);
    ck_assert_int_lt(bypassed(&filler, 30, 50), 30);
    ck_assert_int_lt(bypassed(&filler, 60, 50), 10);
}
END_TEST

START_TEST(only_a_plain_result_that_outgrows_the_cache_bypasses_it)
{
    const struct pgs_shm shm = {.cache_share = 3 * PGS_MIB};
    const struct pgs_buffer block = {.blocks = 1, .count = PGS_MIB, .type = {1, 1, NULL}};
    struct pgs_op op = {.coll = PGS_ALLGATHER, .send = block, .recv = block};
    ck_assert(!pgs_result_bypasses(&shm, &op));
    op.recv.blocks = 2;
    ck_assert(pgs_result_bypasses(&shm, &op));
    op.in_place = true;
    ck_assert(!pgs_result_bypasses(&shm, &op));
    op.recv.blocks = 3;
    ck_assert(pgs_result_bypasses(&shm, &op));
    op.recv.mover = &(struct pgs_mover){0};
    ck_assert(!pgs_result_bypasses(&shm, &op));
}
END_TEST

START_TEST(a_result_that_replaces_its_input_stays_in_the_cache)
{
    const struct pgs_shm shm = {.cache_share = PGS_MIB};
    const struct pgs_buffer block = {.blocks = 1, .count = 2 * PGS_MIB, .type = {1, 1, NULL}};
    struct pgs_op op = {.coll = _i ? PGS_ALLTOALL : PGS_ALLREDUCE, .send = block, .recv = block};
    ck_assert(pgs_result_bypasses(&shm, &op));
    op.in_place = true;
    ck_assert(!pgs_result_bypasses(&shm, &op));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("bypass");
    TCase *tests = test_case(suite, "bypass");
    tcase_add_loop_test(tests, a_copy_touches_exactly_its_bytes, 0, PGS_CACHE_LINE + 1);
    tcase_add_test(tests, a_filler_follows_the_cores_as_they_move);
    tcase_add_test(tests, only_a_plain_result_that_outgrows_the_cache_bypasses_it);
    tcase_add_loop_test(tests, a_result_that_replaces_its_input_stays_in_the_cache, 0, 2);
    return test_run(suite);
}
