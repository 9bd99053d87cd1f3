/* When a crowded rank stops yielding. Here a yield does nothing, as beside a process that computes.
 */
#include "core/engine/backoff.h"

#include <sched.h>

#include "core/engine/doorbell.h"
#include "core/host/job.h"
#include "tests/support/suite.h"

#define PEER 2U
#define WAITS 30

static int yields;

int sched_yield(void)
{
    yields++;
    return 0;
}

/* Waits until the first nap is over, and returns how often it yielded before. */
static int yields_before_nap(bool peer_rings)
{
    struct pgs_backoff backoff = {0};
    yields = 0;
    while (!backoff.slept) {
        if (peer_rings)
            pgs_doorbell_ring(PEER);
        pgs_awaited_bells = PEER;
        pgs_back_off(&backoff, true);
    }
    return yields;
}

START_TEST(only_naps_that_bring_the_peer_replace_yields)
{
    pgs_job.crowded = true;
    for (int wait = 0; wait < WAITS; wait++)
        ck_assert_int_gt(yields_before_nap(false), 0);
    int wait = 0;
    while (yields_before_nap(true) > 0)
        ck_assert_int_lt(++wait, WAITS);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("backoff");
    tcase_add_test(test_case(suite, "crowded"), only_naps_that_bring_the_peer_replace_yields);
    return test_run(suite);
}
