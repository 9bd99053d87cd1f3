/* The doorbell, with threads for ranks. The sleeps here have no limit, so a lost ring is a hang. */
#include "core/engine/doorbell.h"

#include <pthread.h>
#include <unistd.h>

#include "tests/support/suite.h"

enum {
    AWAITED = 4,
    OTHER = 8
};

static void *ring_when_listened_for(void *unused)
{
    while (!(pgs_doorbell->listeners & AWAITED))
        sched_yield();
    pgs_doorbell_ring(AWAITED);
    return unused;
}

START_TEST(a_ring_wakes_the_sleeper_whenever_it_comes)
{
    for (int round = 0; round < 200; round++) {
        pthread_t ringer;
        ck_assert_int_eq(pthread_create(&ringer, NULL, ring_when_listened_for, NULL), 0);
        uint32_t rings = pgs_doorbell_listen(AWAITED | OTHER);
        if (round % 2)
            pthread_join(ringer, NULL);
        ck_assert_uint_eq(pgs_doorbell_sleep(AWAITED | OTHER, rings, PGS_FOREVER), AWAITED);
        if (round % 2 == 0)
            pthread_join(ringer, NULL);
    }
}
END_TEST

START_TEST(a_ring_that_nobody_waits_for_does_nothing)
{
    uint32_t rings = pgs_doorbell_listen(OTHER);
    pgs_doorbell_ring(AWAITED);
    ck_assert_uint_eq(pgs_doorbell->rings, rings);
    ck_assert_uint_eq(pgs_doorbell_sleep(OTHER, rings, pgs_now() + PGS_MILLISECOND), 0);
}
END_TEST

int main(void)
{
    alarm(120);
    Suite *suite = suite_create("doorbell");
    TCase *rings = test_case(suite, "rings");
    tcase_add_test(rings, a_ring_wakes_the_sleeper_whenever_it_comes);
    tcase_add_test(rings, a_ring_that_nobody_waits_for_does_nothing);
    return test_run(suite);
}
