/* When a crowded rank stops yielding. Here a yield reaches no peer, and takes as long as is set. */
#include "core/engine/backoff.h"

#include <sched.h>
#include <unistd.h>

#include "core/engine/doorbell.h"
#include "core/host/job.h"
#include "tests/support/suite.h"

#define PEER 2U
#define MANY_YIELDS 100

static int yields;
static useconds_t yield_takes;

int sched_yield(void)
{
    yields++;
    return yield_takes ? usleep(yield_takes) : 0;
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

/* The scheduler may take the core away in any one wait, so this goes by the best of several. */
START_TEST(only_a_wait_that_will_be_rung_sleeps_early)
{
    bool rung_was_early = false, other_was_late = false;
    for (int wait = 0; wait < 20; wait++) {
        pgs_trust_yields();
        rung_was_early |= yields_before_nap(PEER) < MANY_YIELDS;
        pgs_trust_yields();
        other_was_late |= yields_before_nap(0) > MANY_YIELDS;
    }
    ck_assert(rung_was_early);
    ck_assert(other_was_late);
}
END_TEST

START_TEST(slow_yields_are_shunned_until_they_are_trusted_again)
{
    yield_takes = 600;
    for (int wait = 0; yields_before_nap(PEER) > 0; wait++)
        ck_assert_int_lt(wait, 30);
    yield_takes = 0;
    pgs_trust_yields();
    ck_assert_int_gt(yields_before_nap(PEER), 0);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("backoff");
    TCase *crowded = test_case(suite, "crowded");
    tcase_add_test(crowded, only_a_wait_that_will_be_rung_sleeps_early);
    tcase_add_test(crowded, slow_yields_are_shunned_until_they_are_trusted_again);
    return test_run(suite);
}
