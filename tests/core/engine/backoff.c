/* When a rank stops yielding. Here a yield reaches no peer, and takes as long as is set. */
#include "core/engine/backoff.h"

#include <sched.h>
#include <unistd.h>

#include "core/engine/doorbell.h"
#include "core/host/job.h"
#include "tests/support/suite.h"

#define PEER 2U
#define MANY_YIELDS 100
#define WAITS 30

static int yields;
static useconds_t yield_takes;

int sched_yield(void)
{
    yields++;
    return yield_takes ? usleep(yield_takes) : 0;
}

/* Wherever the test runs, so many other ranks are awake on its CPU. */
static void add_company(int ranks)
{
    for (int cpu = 0; cpu < PGS_COUNTED_CPUS; cpu++)
        pgs_doorbell->awake[cpu] += ranks;
}

/* Waits until the first nap is over, and returns how often it yielded before. */
static int yields_before_nap(uint32_t bells)
{
    struct pgs_backoff backoff = {0};
    pgs_job.crowded = pgs_job.on_one_node = true;
    yields = 0;
    while (!backoff.slept) {
        pgs_awaited_bells = bells;
        pgs_back_off(&backoff, true);
    }
    return yields;
}

/* The scheduler may take the core away in any one wait, so this goes by most of several. */
static bool sleeps_early(uint32_t bells)
{
    int early = 0;
    for (int wait = 0; wait < WAITS; wait++) {
        pgs_trust_yields();
        early += yields_before_nap(bells) < MANY_YIELDS;
    }
    return early > WAITS / 2;
}

START_TEST(a_wait_sleeps_early_only_if_it_will_be_rung_and_leaves_no_cpu_idle)
{
    ck_assert(!sleeps_early(PEER));
    add_company(1);
    ck_assert(!sleeps_early(0));
    ck_assert(sleeps_early(PEER));
    add_company(-1);
}
END_TEST

START_TEST(slow_yields_are_shunned_until_they_are_trusted_again)
{
    yield_takes = 600;
    for (int wait = 0; yields_before_nap(PEER) > 0; wait++)
        ck_assert_int_lt(wait, WAITS);
    yield_takes = 0;
    pgs_trust_yields();
    ck_assert_int_gt(yields_before_nap(PEER), 0);
}
END_TEST

/* With a CPU to itself, in a wait that began a second ago. */
static bool sleeps_after_a_second(void)
{
    const int64_t now = pgs_now();
    struct pgs_backoff backoff = {.busy_at = now - PGS_SECOND};
    for (int polls = 0; polls < MANY_YIELDS && !backoff.slept; polls++) {
        backoff.left_at = pgs_now();
        backoff.awake_until = 0;
        pgs_back_off(&backoff, true);
    }
    return backoff.slept;
}

START_TEST(across_nodes_a_rank_sleeps_only_if_its_host_tells_of_traffic)
{
    pgs_job.crowded = false;
    pgs_job.on_one_node = true;
    ck_assert(sleeps_after_a_second());
    pgs_job.on_one_node = false;
    ck_assert(!sleeps_after_a_second());
    pgs_host_tells_of_traffic = true;
    ck_assert(sleeps_after_a_second());
}
END_TEST

START_TEST(a_vigil_keeps_a_rank_awake_unless_its_yields_are_slow)
{
    pgs_job.crowded = false;
    pgs_job.on_one_node = true;
    pgs_expects_one_sided = true;
    pgs_host_tells_of_traffic = false;
    pgs_doorbell_begin_vigil();
    ck_assert(!sleeps_after_a_second());
    yield_takes = 600;
    ck_assert(sleeps_after_a_second());
    yield_takes = 0;
    pgs_host_tells_of_traffic = true;
    ck_assert(sleeps_after_a_second());
    pgs_host_tells_of_traffic = false;
    pgs_doorbell_end_vigil();
    ck_assert(sleeps_after_a_second());
    pgs_expects_one_sided = false;
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("backoff");
    TCase *crowded = test_case(suite, "crowded");
    tcase_add_test(crowded, a_wait_sleeps_early_only_if_it_will_be_rung_and_leaves_no_cpu_idle);
    tcase_add_test(crowded, slow_yields_are_shunned_until_they_are_trusted_again);
    TCase *roomy = test_case(suite, "roomy");
    tcase_add_test(roomy, across_nodes_a_rank_sleeps_only_if_its_host_tells_of_traffic);
    tcase_add_test(roomy, a_vigil_keeps_a_rank_awake_unless_its_yields_are_slow);
    return test_run(suite);
}
