/* Which rules pgshim-bench --tune makes of given times. */
#include "algos/shm/shm.h"
#include "tests/support/suite.h"
#include "tools/bench/tune_rules.h"

static struct pgs_tuning tuning;
static struct bench_results results;

static const struct pgs_algorithm *always_eager(enum bench_coll coll, size_t bytes)
{
    (void)coll;
    (void)bytes;
    return &pgs_shm_eager;
}

static void add_row(const char *name, size_t bytes, double stream, double direct, double host)
{
    bench_results_add(&results, "built-in", name, bytes, (struct bench_sample){.seconds = 100});
    bench_results_add(&results, "eager", name, bytes, (struct bench_sample){.seconds = 104});
    bench_results_add(&results, "stream", name, bytes, (struct bench_sample){.seconds = stream});
    bench_results_add(&results, "direct", name, bytes, (struct bench_sample){.seconds = direct});
    bench_results_add(&results, "host", name, bytes, (struct bench_sample){.seconds = host});
}

static size_t tune(int ranks)
{
    const struct pgs_facts facts = {.size = ranks, .nodes = 1};
    size_t added = bench_tune_rules(&tuning, &results, &facts, always_eager).added;
    bench_results_free(&results);
    return added;
}

static void assert_rule(size_t index, int ranks, size_t low, size_t high, const char *algorithm)
{
    const struct pgs_rule *rule = &tuning.rules[index];
    ck_assert(rule->min_ranks == ranks && rule->max_ranks == ranks);
    ck_assert_uint_eq(rule->min_bytes, low);
    ck_assert_uint_eq(rule->max_bytes, high);
    ck_assert_str_eq(rule->algorithm->name, algorithm);
}

START_TEST(only_clear_winners_get_rules)
{
    tuning.count = 0;
    add_row("bcast", 16, 97, 200, 200);
    add_row("bcast", 64, 200, 200, 50);
    add_row("bcast", 256, 200, 51, 50);
    add_row("bcast", 1024, 50, 200, 200);
    add_row("bcast", 4096, 50, 51, 200);
    add_row("barrier", 0, 200, 200, 50);
    ck_assert_uint_eq(tune(4), 4);
    assert_rule(0, 4, 33, 512, "host");
    assert_rule(1, 4, 513, 2048, "stream");
    assert_rule(2, 4, 2049, 8192, "direct");
    assert_rule(3, 4, 0, 0, "host");
    ck_assert_uint_eq(tuning.rules[2].colls, PGS_COLL_BIT(PGS_BCAST));
    ck_assert_uint_eq(tuning.rules[3].colls, PGS_COLL_BIT(PGS_BARRIER));
}
END_TEST

START_TEST(tuning_again_replaces_only_its_own_rules)
{
    tuning.count = 0;
    for (int ranks = 2; ranks <= 3; ranks++) {
        add_row("reduce", 64, 200, 200, 50);
        ck_assert_uint_eq(tune(ranks), 1);
    }
    add_row("reduce", 64, 200, 200, 200);
    ck_assert_uint_eq(tune(2), 0);
    ck_assert_uint_eq(tuning.count, 1);
    assert_rule(0, 3, 32, 128, "host");
}
END_TEST

START_TEST(new_rules_come_before_kept_ones)
{
    tuning.count = 1;
    tuning.rules[0] = (struct pgs_rule){.colls = PGS_ALL_COLLS,
                                        .min_ranks = 2,
                                        .max_ranks = 2,
                                        .max_bytes = SIZE_MAX,
                                        .algorithm = &pgs_host_collective};
    add_row("bcast", 64, 50, 200, 200);
    add_row("bcast", 256, 50, 200, 200);
    add_row("reduce", 64, 200, 50, 200);
    ck_assert_uint_eq(tune(2), 2);
    ck_assert_uint_eq(tuning.count, 3);
    assert_rule(0, 2, 32, 512, "stream");
    assert_rule(1, 2, 32, 128, "direct");
    assert_rule(2, 2, 0, SIZE_MAX, "host");
}
END_TEST

START_TEST(a_busy_machine_gets_no_rule)
{
    tuning.count = 0;
    bench_results_add(&results, "built-in", "bcast", 8, (struct bench_sample){.seconds = 100});
    bench_results_add(&results, "eager", "bcast", 8, (struct bench_sample){.seconds = 900});
    bench_results_add(&results, "host", "bcast", 8, (struct bench_sample){.seconds = 50});
    ck_assert_uint_eq(tune(2), 0);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("tune");
    TCase *rules = test_case(suite, "rules");
    tcase_add_test(rules, only_clear_winners_get_rules);
    tcase_add_test(rules, tuning_again_replaces_only_its_own_rules);
    tcase_add_test(rules, new_rules_come_before_kept_ones);
    tcase_add_test(rules, a_busy_machine_gets_no_rule);
    return test_run(suite);
}
