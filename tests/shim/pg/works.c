/* Work handles, and who makes work advance. */
#include <dirent.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

#define LARGE 200000 /* ints: many steps on every path */

static int *filled(size_t count, int value)
{
    int *values = test_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

static pg_work *start_counting(int *ones, size_t count)
{
    pg_work *work;
    OK(pg_allreduce(group, ones, ones, count, PG_INT32, PG_SUM, &work));
    return work;
}

static void expect_and_free(int *values, size_t count, int value)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(values[i] == value, "element %zu is %d, not %d", i, values[i], value);
    free(values);
}

GROUP_TEST(many_in_any_order, on_both_groups)
{
    enum {
        WORKS = 37
    };
    pg_work *works[WORKS];
    int *values[WORKS];
    for (int i = 0; i < WORKS; i++) {
        size_t count = i % 12 ? 3 : LARGE;
        values[i] = filled(count, i);
        works[i] = start_counting(values[i], count);
        if (i == WORKS / 2)
            OK(pg_barrier(group, NULL)); /* a blocking call takes its turn among them */
    }
    for (int turn = 0; turn < WORKS; turn++) {
        int i = (WORKS - 1 + turn * (1 + (rank + 4) % (WORKS - 1))) % WORKS;
        finish(works[i]);
        expect_and_free(values[i], i % 12 ? 3 : LARGE, i * size);
    }
}

GROUP_TEST(polling_alone, on_both_groups)
{
    int *first = filled(LARGE, 1);
    int *second = filled(LARGE, 2);
    pg_work *earlier = start_counting(first, LARGE);
    pg_work *later = start_counting(second, LARGE);
    for (bool done = false; !done;)
        OK(pg_work_test(later, &done));
    expect_and_free(second, LARGE, 2 * size);
    while (pg_work_wait_for(earlier, 0) == PG_ERR_TIMEOUT)
        continue;
    expect_and_free(first, LARGE, size);
    ck_assert_str_eq(pg_work_error(later), "");
    OK(pg_work_wait_stream(earlier, NULL));
    finish(earlier);
    finish(later);
}

GROUP_TEST(any_and_all, on_both_groups)
{
    int values[3];
    pg_work *works[4] = {0};
    size_t index;
    OK(pg_work_wait_any(works, 4, PG_FOREVER, &index));
    ck_assert_uint_eq(index, 4);
    OK(pg_work_wait_all(NULL, 0, 0));
    for (int tag = 0; tag < 3; tag++)
        OK(pg_irecv(group, &values[tag], 1, PG_INT32, rank, tag, &works[tag + 1]));
    RETURNS(PG_ERR_TIMEOUT, "tag 0", pg_work_wait_any(works, 4, 0.001, &index));
    ck_assert_uint_eq(index, 4);

    OK(pg_send(group, &rank, 1, PG_INT32, rank, 1));
    OK(pg_work_wait_any(works, 4, PG_FOREVER, &index));
    ck_assert_uint_eq(index, 2);
    OK(pg_send(group, &rank, 1, PG_INT32, rank, 0));
    OK(pg_work_wait(works[1]));
    RETURNS(PG_ERR_TIMEOUT, "tag 2", pg_work_wait_all(works, 4, 0.001));
    OK(pg_work_cancel(works[3]));
    RETURNS(PG_ERR_CANCELLED, "cancelled", pg_work_wait_all(works, 4, PG_FOREVER));
    for (size_t i = 0; i < 4; i++)
        pg_work_free(works[i]);
}

static void count_call(pg_work *work, pg_status status, void *calls)
{
    bool done;
    OK(status);
    OK(pg_work_test(work, &done));
    ck_assert(done);
    ++*(atomic_int *)calls;
}

GROUP_TEST(callbacks, on_both_groups)
{
    atomic_int calls = 0;
    int *values = filled(LARGE, 1);
    pg_work *work = start_counting(values, LARGE);
    OK(pg_work_set_callback(work, count_call, &calls));
    RETURNS(PG_ERR_INVALID, "already", pg_work_set_callback(work, count_call, &calls));
    finish(work);
    ck_assert_int_eq(calls, 1);

    work = start_counting(values, 1);
    OK(pg_work_wait(work));
    OK(pg_work_set_callback(work, count_call, &calls));
    ck_assert_int_eq(calls, 2);
    pg_work_free(work);

    work = start_counting(values + 1, LARGE - 1);
    OK(pg_work_set_callback(work, count_call, &calls));
    pg_work_free(work);
    while (calls < 3)
        OK(pg_progress());
    expect_and_free(values, LARGE, size * size);
}

struct chain {
    int value;
    atomic_int links;
};

/* Frees its handle, waits for other work, and starts the next link. */
static void add_link(pg_work *work, pg_status status, void *context)
{
    struct chain *chain = context;
    OK(status);
    pg_work_free(work);
    RETURNS(PG_ERR_STATE, "callback", pg_finalize());
    OK(pg_barrier(group, &work));
    finish(work);
    if (++chain->links < 3)
        OK(pg_work_set_callback(start_counting(&chain->value, 1), add_link, chain));
}

GROUP_TEST(callbacks_that_communicate, on_both_groups)
{
    struct chain chain = {1, 0};
    OK(pg_work_set_callback(start_counting(&chain.value, 1), add_link, &chain));
    while (chain.links < 3)
        OK(pg_progress());
    ck_assert_int_eq(chain.value, size * size * size);
}

struct interruption {
    int *values;
    bool waits;
    pg_work *_Atomic work;
};

static void start_another(pg_work *receive, pg_status status, void *context)
{
    struct interruption *interruption = context;
    (void)receive;
    OK(status);
    pg_work *work = start_counting(interruption->values, LARGE);
    OK(pg_send(group, NULL, 0, PG_UINT8, 1, 1));
    if (interruption->waits)
        OK(pg_work_wait(work));
    interruption->work = work;
}

/* Rank 0 starts its second collective from a callback, while it is blocked in the first. */
GROUP_TEST(a_callback_queues_behind_a_blocking_call, on_both_groups)
{
    for (int waits = 0; waits < 2 && size > 1; waits++) {
        struct interruption interruption = {filled(LARGE, 100), waits, NULL};
        int *first = filled(LARGE, 1);
        pg_work *receive = NULL;
        if (rank == 0) {
            OK(pg_irecv(group, NULL, 0, PG_UINT8, 1, 0, &receive));
            OK(pg_work_set_callback(receive, start_another, &interruption));
        }
        OK(pg_barrier(group, NULL));
        if (rank == 1) {
            sleep_for(0.15);
            OK(pg_send(group, NULL, 0, PG_UINT8, 0, 0));
            if (threaded) /* otherwise starting the second waits for the first */
                OK(pg_recv(group, NULL, 0, PG_UINT8, 0, 1, NULL));
            else
                sleep_for(0.05);
        }
        OK(pg_allreduce(group, first, first, LARGE, PG_INT32, PG_SUM, NULL));
        finish(receive);
        finish(rank == 0 ? interruption.work : start_counting(interruption.values, LARGE));
        if (rank == 1 && !threaded)
            OK(pg_recv(group, NULL, 0, PG_UINT8, 0, 1, NULL));
        expect_and_free(first, LARGE, size);
        expect_and_free(interruption.values, LARGE, 100 * size);
    }
}

GROUP_TEST(freed_work_ends_before_its_group, on_fresh_group)
{
    int *values = filled(LARGE, 1);
    int *sent = filled(LARGE, 5);
    int *received = filled(LARGE, 0);
    pg_work *work;
    pg_work *unmatched;
    OK(pg_isend(group, sent, LARGE, PG_INT32, (rank + 1) % size, 0, &work));
    pg_work_free(work);
    OK(pg_recv(group, received, LARGE, PG_INT32, PG_ANY_SOURCE, 0, NULL));
    OK(pg_irecv(group, received, LARGE, PG_INT32, PG_ANY_SOURCE, 1, &unmatched));
    if (rank == 1)
        sleep_for(0.15); /* long enough for the others to ask whether it has left */
    pg_work_free(start_counting(values, LARGE));
    OK(pg_group_destroy(group));
    group = NULL;
    RETURNS(PG_ERR_CANCELLED, "destroyed", pg_work_wait(unmatched));
    pg_work_free(unmatched);
    expect_and_free(values, LARGE, size);
    expect_and_free(received, LARGE, 5);
    free(sent);
}

/* Rank 0's part of the allreduce must advance while it sits in plain MPI. */
GROUP_TEST(advances_inside_plain_mpi, on_both_groups)
{
    int *values = filled(LARGE, 1);
    int token = 0;
    pg_work *work = start_counting(values, LARGE);
    if (rank == 0 && size > 1)
        MPI_Recv(&token, 1, MPI_INT, pg_rank_to_world(group, 1), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    finish(work);
    if (rank == 1)
        MPI_Send(&token, 1, MPI_INT, pg_rank_to_world(group, 0), 0, MPI_COMM_WORLD);
    expect_and_free(values, LARGE, size);
}

GROUP_TEST(advances_without_any_call, on_both_groups)
{
    atomic_int calls = 0;
    int *values = filled(LARGE, 1);
    pg_work *work = start_counting(values, LARGE);
    OK(pg_work_set_callback(work, count_call, &calls));
    while (!calls)
        sleep_for(0.001);
    expect_and_free(values, LARGE, size);
    finish(work);
}

/* How often the thread named pgshim has left the CPU. */
static long thread_switches(void)
{
    long switches = -1;
    DIR *tasks = opendir("/proc/self/task");
    ck_assert(tasks);
    for (struct dirent *task; switches < 0 && (task = readdir(tasks));) {
        char line[300];
        snprintf(line, sizeof line, "/proc/self/task/%s/status", task->d_name);
        FILE *file = fopen(line, "r");
        if (file && fgets(line, sizeof line, file) && strcmp(line, "Name:\tpgshim\n") == 0)
            for (switches = 0; fgets(line, sizeof line, file);) {
                const char *figure = strstr(line, "voluntary_ctxt_switches:");
                switches += figure ? strtol(strchr(figure, ':') + 1, NULL, 10) : 0;
                /* A thread that runs without ever being switched out is not parked either. */
                switches += strncmp(line, "State:\tR", 8) == 0 ? random() : 0;
            }
        if (file)
            fclose(file);
    }
    closedir(tasks);
    ck_assert_msg(switches >= 0, "there is no progress thread");
    return switches;
}

#define WAITING_MESSAGES 30000

static void receive_the_next(pg_work *work, pg_status status, void *count)
{
    pg_work_free(work);
    if (status != PG_OK || ++*(atomic_int *)count == WAITING_MESSAGES)
        return;
    OK(pg_irecv(group, NULL, 0, PG_UINT8, rank, 0, &work));
    OK(pg_work_set_callback(work, receive_the_next, count));
}

GROUP_TEST(a_long_chain_of_callbacks_keeps_within_the_stack, on_fresh_group)
{
    atomic_int count = -1;
    for (int i = 0; i < WAITING_MESSAGES; i++) {
        pg_work *send;
        OK(pg_isend(group, NULL, 0, PG_UINT8, rank, 0, &send));
        pg_work_free(send);
    }
    OK(pg_barrier(group, NULL));
    receive_the_next(NULL, PG_OK, &count);
    while (count < WAITING_MESSAGES)
        OK(pg_progress());
}

static void make_progress_inside(pg_work *work, pg_status status, void *inside)
{
    (void)work, (void)status;
    ck_assert_int_eq(++*(atomic_int *)inside % 2, 1);
    OK(pg_progress());
    ++*(atomic_int *)inside;
}

/* Destroying the group ends both receives in one sweep, unless another thread sweeps too. */
GROUP_TEST(callbacks_of_work_that_ends_together_do_not_nest, on_fresh_group)
{
    atomic_int entries_and_exits = 0;
    for (int tag = 0; tag < 2; tag++) {
        pg_work *work;
        OK(pg_irecv(group, NULL, 0, PG_UINT8, (rank + 1) % size, tag, &work));
        OK(pg_work_set_callback(work, make_progress_inside, &entries_and_exits));
        pg_work_free(work);
    }
    OK(pg_group_destroy(group));
    group = NULL;
    ck_assert_int_eq(entries_and_exits, 4);
}

START_TEST(thread_parks_when_idle)
{
    bool parked = false;
    for (int tries = 0; tries < 200 && !parked; tries++) {
        long before = thread_switches();
        sleep_for(0.05);
        parked = thread_switches() == before;
    }
    ck_assert_msg(parked, "the progress thread keeps running with nothing pending");
}
END_TEST

void add_work_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "works");
    tcase_add_test(tests, many_in_any_order);
    tcase_add_test(tests, polling_alone);
    tcase_add_test(tests, any_and_all);
    tcase_add_test(tests, callbacks);
    tcase_add_test(tests, callbacks_that_communicate);
    tcase_add_test(tests, a_callback_queues_behind_a_blocking_call);
    if (!threaded && test_size > 1 && !test_option("message-path"))
        tcase_add_test(tests, callbacks_of_work_that_ends_together_do_not_nest);
    if (test_size == 2 && !test_option("message-path")) /* the host's queues are too slow */
        tcase_add_test(tests, a_long_chain_of_callbacks_keeps_within_the_stack);
    tcase_add_test(tests, freed_work_ends_before_its_group);
    tcase_add_test(tests, advances_inside_plain_mpi);
    if (threaded) {
        tcase_add_test(tests, thread_parks_when_idle);
        tcase_add_test(tests, advances_without_any_call);
    }
}
