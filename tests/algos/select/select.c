/* The choice of algorithm, for nodes far larger than any that the other tests can start. */
#include <string.h>

#include "algos/select/select.h"
#include "core/shm/kernel_copy.h"
#include "tests/support/suite.h"

static const int sizes[] = {1, 2, 3, 16, 17, 128, 1024};

static struct pgs_facts node_of(int size, bool crowded)
{
    return (struct pgs_facts){.size = size,
                              .nodes = 1,
                              .most_per_node = size,
                              .fewest_per_node = size,
                              .crowded = crowded,
                              .grouped = size > 32};
}

static struct pgs_op op_of(enum pgs_coll coll, size_t bytes)
{
    struct pgs_op op = {.coll = coll, .bytes = coll == PGS_BARRIER ? 0 : bytes};
    if (pgs_coll_reduces(coll))
        op.reduction = (struct pgs_reduction){PGS_F32, PGS_SUM};
    return op;
}

static const char *choice(enum pgs_coll coll, size_t bytes, int size, bool crowded)
{
    struct pgs_op op = op_of(coll, bytes);
    struct pgs_facts facts = node_of(size, crowded);
    return pgs_select(&op, &facts, PGS_NEED_ANY)->name;
}

START_TEST(one_node_never_needs_the_host)
{
    struct pgs_facts facts = node_of(sizes[_i / 2], _i % 2);
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        for (size_t bytes = 0; bytes < (size_t)1 << 36; bytes = bytes * 2 + 4) {
            struct pgs_op op = op_of(coll, bytes);
            const struct pgs_algorithm *algorithm =
                pgs_select(&op, &facts, pgs_coll_scans(coll) ? PGS_NEED_OWN : PGS_NEED_ANY);
            ck_assert_int_eq(algorithm->path, PGS_PATH_SHM);
            ck_assert(algorithm->can_run(&op, &facts));
        }
}
END_TEST

START_TEST(a_large_node_avoids_quadratic_traffic)
{
    ck_assert_str_eq(choice(PGS_BARRIER, 0, 128, false), "tree");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 8, 128, false), "tree");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 32 * PGS_KIB, 128, false), "chain");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 32 * PGS_KIB, 32, false), "split");
    ck_assert_str_eq(choice(PGS_BCAST, PGS_MIB, 128, false), "relay");
    ck_assert_str_eq(choice(PGS_BARRIER, 0, 128, true), "eager");
    ck_assert_str_eq(choice(PGS_SCAN, 8, 128, false), "eager");
    ck_assert_str_eq(choice(PGS_SCAN, PGS_MIB, 128, false), "host");
}
END_TEST

START_TEST(two_ranks_share_a_long_sum_unless_they_share_a_core)
{
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 16 * PGS_KIB - 4, 2, false), "eager");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 16 * PGS_KIB, 2, false), "split");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 16 * PGS_KIB, 2, true), "eager");
}
END_TEST

START_TEST(a_site_may_choose_the_host_where_that_will_do)
{
    const struct pgs_rule all_to_host = {.colls = PGS_COLL_BIT(PGS_COLLS) - 1,
                                         .max_ranks = 8,
                                         .max_bytes = SIZE_MAX,
                                         .algorithm = &pgs_host_collective};
    struct pgs_facts facts = node_of(4, false);
    struct pgs_op op = op_of(PGS_ALLREDUCE, 8);
    pgs_select_configure(&(struct pgs_policy){.site = {&all_to_host, 1}});
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 8, 4, false), "host");
    ck_assert_str_eq(choice(PGS_ALLREDUCE, 8, 9, false), "eager");
    ck_assert_int_eq(pgs_select(&op, &facts, PGS_NEED_OWN)->path, PGS_PATH_SHM);
    pgs_select_configure(&(struct pgs_policy){0});
}
END_TEST

static const char *user_choice(enum pgs_coll coll, size_t bytes, int size)
{
    struct pgs_op op = {.coll = coll, .reduction.op = PGS_USER, .bytes = bytes};
    struct pgs_facts facts = node_of(size, false);
    return pgs_select(&op, &facts, PGS_NEED_ANY)->name;
}

START_TEST(user_ops_have_rules_of_their_own)
{
    struct pgs_rule site = {PGS_ALL_COLLS, .max_ranks = 2, .max_bytes = SIZE_MAX,
                            .algorithm = pgs_algorithm_named("split")};
    pgs_select_configure(&(struct pgs_policy){.site = {&site, 1}, .slow_kernel = true});
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, 8, 2), "eager");
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, 32 * PGS_KIB, 8), "eager");
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, PGS_MIB, 8), "split");
    ck_assert_str_eq(user_choice(PGS_SCAN, PGS_MIB, 8), "fold");
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, 8, 128), "tree");
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, PGS_MIB, 128), "host");
    ck_assert_str_eq(user_choice(PGS_REDUCE_SCATTER_BLOCK, PGS_MIB, 128), "fold");
    site.algorithm = &pgs_host_collective;
    ck_assert_str_eq(user_choice(PGS_ALLREDUCE, 8, 2), "host");
    pgs_select_configure(&(struct pgs_policy){0});
}
END_TEST

START_TEST(a_slow_kernels_rules_come_after_the_sites)
{
    const struct pgs_rule relay = {.colls = PGS_COLL_BIT(PGS_BCAST),
                                   .max_ranks = 8,
                                   .max_bytes = PGS_MIB,
                                   .algorithm = pgs_algorithm_named("relay")};
    ck_assert_str_eq(choice(PGS_BCAST, 2 * PGS_MIB, 2, false), "single-copy");
    pgs_select_configure(&(struct pgs_policy){.site = {&relay, 1}, .slow_kernel = true});
    ck_assert_str_eq(choice(PGS_BCAST, PGS_MIB, 2, false), "relay");
    ck_assert_str_eq(choice(PGS_BCAST, 2 * PGS_MIB, 2, false), "direct");
    pgs_select_configure(&(struct pgs_policy){0});
}
END_TEST

START_TEST(the_kernel_is_slow_only_beside_both_copies_of_a_pipeline)
{
    ck_assert(pgs_kernel_loses((struct pgs_copy_times){5000, 4000, 15000}));
    ck_assert(pgs_kernel_loses((struct pgs_copy_times){7600, 3800, 13000}));
    ck_assert(!pgs_kernel_loses((struct pgs_copy_times){9000, 8000, 19000}));
    ck_assert(!pgs_kernel_loses((struct pgs_copy_times){4000, 12000, 15000}));
    ck_assert_msg(pgs_kernel_loses((struct pgs_copy_times){9000, 8000, UINT64_MAX}), "refused");
}
END_TEST

START_TEST(every_call_has_a_pipeline_to_fall_back_on)
{
    struct pgs_facts facts = node_of(sizes[_i / 2], _i % 2);
    pgs_select_configure(
        &(struct pgs_policy){.forced = pgs_algorithm_named("direct"), .slow_kernel = true});
    for (enum pgs_coll coll = 0; coll < PGS_COLLS; coll++)
        for (size_t bytes = 0; coll != PGS_BARRIER && bytes < PGS_MIB; bytes = bytes * 2 + 4) {
            struct pgs_op op = op_of(coll, bytes);
            const char *name = pgs_select(&op, &facts, PGS_NEED_PIPELINE)->name;
            ck_assert_ptr_nonnull(
                strstr(pgs_coll_reduces(coll) ? "fold split chain" : "stream", name));
        }
    pgs_select_configure(&(struct pgs_policy){0});
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("select");
    TCase *rules = test_case(suite, "rules");
    tcase_add_loop_test(rules, one_node_never_needs_the_host, 0, 2 * PGS_COUNT_OF(sizes));
    tcase_add_test(rules, a_large_node_avoids_quadratic_traffic);
    tcase_add_test(rules, two_ranks_share_a_long_sum_unless_they_share_a_core);
    tcase_add_test(rules, a_site_may_choose_the_host_where_that_will_do);
    tcase_add_test(rules, user_ops_have_rules_of_their_own);
    tcase_add_test(rules, a_slow_kernels_rules_come_after_the_sites);
    tcase_add_test(rules, the_kernel_is_slow_only_beside_both_copies_of_a_pipeline);
    tcase_add_loop_test(rules, every_call_has_a_pipeline_to_fall_back_on, 2,
                        2 * PGS_COUNT_OF(sizes));
    return test_run(suite);
}
