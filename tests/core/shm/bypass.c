/* The ways to copy, and when a rank chooses them. */
#include <string.h>

#include "algos/shm/blocks.h"
#include "core/settings/settings.h"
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

/* At every small distance within a page, of which some take another loop. */
START_TEST(a_string_copy_touches_exactly_its_bytes)
{
    static alignas(4096) unsigned char from[9200], to[9200], expected[9200];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(1 + i % 251);
    memset(to, 0, sizeof to);
    memset(expected, 0, sizeof expected);
    pgs_copy_string(to + _i, from + 3, 9001);
    memcpy(expected + _i, from + 3, 9001);
    ck_assert_mem_eq(to, expected, sizeof to);
}
END_TEST

/* The way that nearly all of 1,024 fills take on a machine with these costs, or PGS_FILL_WAYS. The
 * scheduler takes the core away during every seventh, and the lines of every eleventh are at hand.
 */
static enum pgs_fill_way usual_way(struct pgs_filler *filler, const unsigned costs[PGS_FILL_WAYS])
{
    int counts[PGS_FILL_WAYS] = {0};
    for (int fill = 0; fill < 1024; fill++) {
        const enum pgs_fill_way way = pgs_filler_way(filler);
        counts[way]++;
        pgs_filler_note(filler, fill % 7 == 0 ? 100000 : fill % 11 == 0 ? 1 : costs[way]);
    }
    return counts[filler->winner] > 980 ? filler->winner : PGS_FILL_WAYS;
}

START_TEST(a_filler_follows_the_cores_as_they_move)
{
    struct pgs_filler filler = {0};
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){30, 40, 50}), PGS_FILL_ORDINARY);
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){200, 190, 50}), PGS_FILL_BYPASSING);
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){170, 42, 44}), PGS_FILL_STRING);
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){60, 70, 50}), PGS_FILL_ORDINARY);
}
END_TEST

START_TEST(no_contest_takes_a_result_out_of_the_cache)
{
    struct pgs_filler filler = {.for_results = true};
    pgs_settings.bypass_cache = (enum pgs_switch[]){PGS_SWITCH_AUTO, PGS_SWITCH_ON}[_i];
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){200, 190, 50}), PGS_FILL_STRING);
    ck_assert_int_eq(usual_way(&filler, (unsigned[]){190, 200, 50}), PGS_FILL_ORDINARY);
    for (int fill = 0; fill < 1024; fill++) {
        ck_assert_int_ne(pgs_filler_way(&filler), PGS_FILL_BYPASSING);
        pgs_filler_note(&filler, 10);
    }
    pgs_settings.bypass_cache = PGS_SWITCH_AUTO;
}
END_TEST

START_TEST(the_setting_overrules_the_contest)
{
    struct pgs_filler never = {0}, always = {0};
    pgs_settings.bypass_cache = PGS_SWITCH_OFF;
    ck_assert_int_eq(usual_way(&never, (unsigned[]){200, 190, 50}), PGS_FILL_STRING);
    pgs_settings.bypass_cache = PGS_SWITCH_ON;
    for (int fill = 0; fill < 1024; fill++) {
        ck_assert_int_eq(pgs_filler_way(&always), PGS_FILL_BYPASSING);
        pgs_filler_note(&always, 10 + (unsigned)fill % PGS_FILL_WAYS);
    }
    pgs_settings.bypass_cache = PGS_SWITCH_AUTO;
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
    tcase_add_loop_test(tests, a_string_copy_touches_exactly_its_bytes, 0, 2 * PGS_CACHE_LINE);
    tcase_add_test(tests, a_filler_follows_the_cores_as_they_move);
    tcase_add_loop_test(tests, no_contest_takes_a_result_out_of_the_cache, 0, 2);
    tcase_add_test(tests, the_setting_overrules_the_contest);
    tcase_add_test(tests, only_a_plain_result_that_outgrows_the_cache_bypasses_it);
    tcase_add_loop_test(tests, a_result_that_replaces_its_input_stays_in_the_cache, 0, 2);
    return test_run(suite);
}
