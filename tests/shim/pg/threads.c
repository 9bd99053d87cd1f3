/* Several threads at once: on groups of their own, and on one group's transfers and handles. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

#define THREADS 3
#define ROUNDS 30

static void in_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        ck_assert(pthread_create(&threads[i], NULL, body, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void add_one(pg_work *work, pg_status status, void *calls)
{
    (void)work;
    OK(status);
    ++*(int *)calls; /* not atomic: the wait must order it */
}

static void *use_own_group(void *context)
{
    int number = *(int *)context;
    int *ranks = test_alloc((size_t)size * sizeof *ranks);
    for (int r = 0; r < size; r++)
        ranks[r] = r;
    pg_group_options options = PG_GROUP_OPTIONS_INIT;
    options.tag = number;
    pg_group *own;
    OK(pg_group_create(group, ranks, size, &options, &own));

    size_t most = 20000;
    int *values = test_alloc(most * sizeof *values);
    int calls = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = round % 5 ? 1 : most;
        pg_work *work = NULL;
        values[count - 1] = number + round;
        OK(pg_allreduce(own, values, values, count, PG_INT32, PG_MAX, round % 2 ? &work : NULL));
        if (work)
            OK(pg_work_set_callback(work, add_one, &calls));
        finish(work);
        ck_assert_int_eq(values[count - 1], number + round);
        ck_assert_int_eq(calls, (round + 1) / 2);
    }
    RETURNS(PG_ERR_INVALID, "root is -", pg_broadcast(own, values, 1, PG_INT32, -1 - number, NULL));
    OK(pg_monitored_barrier(own, PG_FOREVER, NULL, NULL));
    OK(pg_group_destroy(own));
    free(values);
    free(ranks);
    return NULL;
}

GROUP_TEST(separate_groups, on_both_groups)
{
    in_threads(use_own_group);
}

static void *pass_round(void *context)
{
    int tag = *(int *)context;
    for (int round = 0; round < ROUNDS; round++) {
        int received;
        pg_work *work;
        OK(pg_irecv(group, &received, 1, PG_INT32, PG_ANY_SOURCE, tag, &work));
        OK(pg_send(group, &round, 1, PG_INT32, (rank + 1) % size, tag));
        finish(work);
        ck_assert_int_eq(received, round);
    }
    return NULL;
}

GROUP_TEST(transfers_on_one_group, on_both_groups)
{
    in_threads(pass_round);
}

static pg_work *shared_work;

static void *wait_or_send(void *context)
{
    if (*(int *)context == THREADS - 1)
        OK(pg_send(group, &rank, 1, PG_INT32, rank, 0));
    OK(pg_work_wait(shared_work));
    ck_assert_int_eq(pg_work_source_rank(shared_work), rank);
    return NULL;
}

GROUP_TEST(waiting_for_one_work, on_both_groups)
{
    int value;
    OK(pg_irecv(group, &value, 1, PG_INT32, PG_ANY_SOURCE, 0, &shared_work));
    in_threads(wait_or_send);
    pg_work_free(shared_work);
}

void add_thread_tests(Suite *suite)
{
    int level;
    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE)
        return; /* the program may not use threads */
    TCase *tests = test_case(suite, "threads");
    tcase_add_test(tests, separate_groups);
    tcase_add_test(tests, transfers_on_one_group);
    tcase_add_test(tests, waiting_for_one_work);
}
