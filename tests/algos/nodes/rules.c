/* Which calls the built-in rules keep on the multi-node path. */
#include "algos/select/select.h"
#include "tests/support/suite.h"

static const struct pgs_facts shared = {
    .size = 7, .nodes = 3, .most_per_node = 4, .fewest_per_node = 1};
static const struct pgs_facts one_each = {
    .size = 3, .nodes = 3, .most_per_node = 1, .fewest_per_node = 1};

static const char *choice(const struct pgs_facts *facts, enum pgs_coll coll, size_t bytes)
{
    struct pgs_op op = {.coll = coll, .bytes = bytes};
    if (pgs_coll_reduces(coll))
        op.reduction = (struct pgs_reduction){PGS_F32, PGS_SUM};
    return pgs_select(&op, facts, PGS_NEED_ANY)->name;
}

START_TEST(small_calls_are_merged)
{
    for (enum pgs_coll coll = 0; coll <= PGS_REDUCE_SCATTER; coll++)
        ck_assert_str_ne(choice(&shared, coll, coll == PGS_BARRIER ? 0 : 8), "host");
    ck_assert_str_eq(choice(&shared, PGS_ALLTOALL, 8), "nodes-alltoall");
    ck_assert_str_eq(choice(&shared, PGS_ALLTOALLV, 0), "nodes-alltoallv");
}
END_TEST

START_TEST(large_calls_use_every_rank)
{
    ck_assert_str_eq(choice(&shared, PGS_ALLREDUCE, PGS_MIB), "nodes-lanes");
    ck_assert_str_eq(choice(&shared, PGS_ALLGATHER, PGS_MIB), "nodes-allgather-lanes");
    ck_assert_str_eq(choice(&shared, PGS_REDUCE_SCATTER_BLOCK, PGS_MIB), "nodes-reduce-scatter");
}
END_TEST

START_TEST(the_host_runs_what_cannot_gain)
{
    ck_assert_str_eq(choice(&shared, PGS_ALLTOALL, PGS_MIB), "host");
    ck_assert_str_eq(choice(&one_each, PGS_BARRIER, 0), "host");
    ck_assert_str_eq(choice(&one_each, PGS_ALLREDUCE, 8), "host");
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("rules");
    TCase *rules = test_case(suite, "rules");
    tcase_add_test(rules, small_calls_are_merged);
    tcase_add_test(rules, large_calls_use_every_rank);
    tcase_add_test(rules, the_host_runs_what_cannot_gain);
    return test_run(suite);
}
