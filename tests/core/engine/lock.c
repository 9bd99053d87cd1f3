/* The biased lock, while threads keep taking the ownership from each other. */
#include "core/engine/lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/suite.h"

enum {
    THREADS = 3,
    BURSTS = 300,
    TURNS = 3000
};

static volatile size_t count; /* volatile, so that each addition is a load and a store */
static size_t owned_turns;

static void *add_in_bursts(void *unused)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int turn = 0; turn < TURNS; turn++) {
            pgs_lock();
            count = count + 1;
            owned_turns += !pgs_lock_holds_mutex;
            pgs_unlock();
        }
        usleep(20);
    }
    return unused;
}

static bool kernel_has_membarrier(void)
{
    long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return commands > 0 && commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
}

START_TEST(no_addition_is_lost)
{
    pthread_t threads[THREADS];
    count = owned_turns = 0;
    if (_i)
        pgs_lock_allow_bias();
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_in_bursts, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(count, (size_t)THREADS * BURSTS * TURNS);
    ck_assert((owned_turns > 0) == (_i && kernel_has_membarrier()));
}
END_TEST

int main(void)
{
    alarm(120);
    Suite *suite = suite_create("lock");
    tcase_add_loop_test(test_case(suite, "threads"), no_addition_is_lost, 0, 2);
    return test_run(suite);
}
