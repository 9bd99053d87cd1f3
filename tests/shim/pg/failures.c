/* Timeouts, members that never come, and what is left of a group afterwards. Nothing here depends
 * on speed: a rank that must be late waits at a meeting until the others have timed out. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

#define LARGE 100000 /* ints */
#define SHORT 0.03   /* seconds */

static int buffer[LARGE];

static int last(void)
{
    return size - 1;
}

/* The others may be listed too, if they were slow to answer. A long list is cut short. */
static void expect_last_named(void)
{
    char words[40];
    const char *awaited = strstr(pg_last_error(), "waiting for rank");
    snprintf(words, sizeof words, " %d", last());
    ck_assert_msg(awaited && (strstr(awaited, words) || strstr(awaited, " more")),
                  "rank %d is not named: %s", last(), pg_last_error());
}

GROUP_TEST(waits_only_observe, on_fresh_group)
{
    int value = 1;
    pg_work *work = NULL;
    if (rank != last())
        OK(pg_allreduce(group, &value, &value, 1, PG_INT32, PG_SUM, &work));
    if (rank == 0) {
        /* In the end every member that has come has said so. */
        char alone[60];
        snprintf(alone, sizeof alone, "waiting for rank %d after", last());
        do
            RETURNS(PG_ERR_TIMEOUT, "pg_allreduce on rank 0", pg_work_wait_for(work, SHORT));
        while (!strstr(pg_last_error(), alone));
        OK(pg_group_set_timeout(group, SHORT));
        RETURNS(PG_ERR_TIMEOUT, "pg_allreduce", pg_work_wait(work));
        expect_last_named();
        OK(pg_group_set_timeout(group, PG_FOREVER));
        OK(pg_send(group, NULL, 0, PG_UINT8, last(), 0));
    } else if (rank == last()) {
        OK(pg_recv(group, NULL, 0, PG_UINT8, 0, 0, NULL));
        OK(pg_allreduce(group, &value, &value, 1, PG_INT32, PG_SUM, &work));
    }
    finish(work);
    ck_assert_int_eq(value, size);
}

GROUP_TEST(blocking_collective_times_out, on_fresh_group)
{
    int value = 1;
    if (rank == 0) {
        OK(pg_group_set_timeout(group, SHORT));
        RETURNS(PG_ERR_TIMEOUT, "pg_allreduce on rank 0 of \"fresh\": timed out after 0.03 s",
                pg_allreduce(group, &value, &value, 1, PG_INT32, PG_SUM, NULL));
        expect_last_named();
        RETURNS(PG_ERR_GROUP_FAILED, "timed out", pg_barrier(group, NULL));
        RETURNS(PG_ERR_GROUP_FAILED, "timed out", pg_send(group, NULL, 0, PG_UINT8, 0, 0));
        RETURNS(PG_ERR_GROUP_FAILED, "timed out", pg_group_status(group));
        value = -1;
    }
    meet();
    /* The latecomers learn of it, at the latest in the next call, and write nothing to rank 0. */
    if (rank != 0) {
        pg_status status = pg_allreduce(group, &value, &value, 1, PG_INT32, PG_SUM, NULL);
        ck_assert(status != PG_OK || value == size);
        RETURNS(PG_ERR_PEER, "rank", status == PG_OK ? pg_barrier(group, NULL) : status);
    }
    meet();
    ck_assert(rank != 0 || value == -1);
}

GROUP_TEST(a_split_that_times_out_names_itself, on_fresh_group)
{
    pg_group *half = NULL;
    if (rank == 0) {
        OK(pg_group_set_timeout(group, SHORT));
        RETURNS(PG_ERR_TIMEOUT, "pg_group_split on rank 0",
                pg_group_split(group, 0, 0, NULL, &half));
        expect_last_named();
    }
    meet();
}

/* Ranks 0 and 1 both send tag 8 and wait for tag 7. Rank 1 outlasts rank 0. */
static void wait_in_a_cycle(bool by_work)
{
    pg_work *work = NULL;
    if (rank < 2) {
        OK(pg_send(group, &rank, 1, PG_INT32, !rank, 8));
        OK(pg_irecv(group, buffer, 1, PG_INT32, !rank, 7, &work));
    }
    meet();
    if (rank == 0) {
        OK(pg_group_set_timeout(group, SHORT));
        for (int tries = 0; tries < 200; tries++) {
            RETURNS(PG_ERR_TIMEOUT, "rank 1 to send tag 7",
                    by_work ? pg_work_wait(work)
                            : pg_recv(group, buffer + 1, 1, PG_INT32, 1, 7, NULL));
            if (strstr(pg_last_error(), "cycle"))
                break;
        }
        ck_assert_msg(
            strstr(pg_last_error(),
                   "unmatched messages from rank 1 with tag 8 (4 bytes); the waits form a cycle"),
            "%s", pg_last_error());
        OK(pg_group_set_timeout(group, PG_FOREVER));
        OK(pg_send(group, &rank, 1, PG_INT32, 1, 7));
    }
    while (rank == 1 && pg_work_wait_for(work, 0.01) == PG_ERR_TIMEOUT)
        continue;
    if (rank == 1)
        OK(pg_send(group, &rank, 1, PG_INT32, 0, 7));
    if (rank < 2) {
        OK(pg_work_wait(work));
        pg_work_free(work);
        OK(pg_recv(group, buffer, 1, PG_INT32, !rank, 8, NULL));
    }
}

/* Rank 0 receives what rank 1 sends only after the barrier. */
GROUP_TEST(a_cycle_may_pass_through_a_collective, on_fresh_group)
{
    if (rank == 0) {
        OK(pg_group_set_timeout(group, SHORT));
        for (int tries = 0; tries < 200 && (!tries || !strstr(pg_last_error(), "cycle")); tries++)
            RETURNS(PG_ERR_TIMEOUT, "rank 1", pg_recv(group, buffer, 1, PG_INT32, 1, 7, NULL));
        ck_assert_msg(strstr(pg_last_error(), "the waits form a cycle"), "%s", pg_last_error());
        OK(pg_group_set_timeout(group, PG_FOREVER));
    }
    OK(pg_barrier(group, NULL));
}

GROUP_TEST(a_receive_explains_a_cycle, on_fresh_group)
{
    wait_in_a_cycle(false);
}

GROUP_TEST(a_wait_explains_a_cycle, on_fresh_group)
{
    wait_in_a_cycle(true);
}

GROUP_TEST(transfers_time_out, on_fresh_group)
{
    if (rank == 0) {
        OK(pg_group_set_timeout(group, SHORT));
        buffer[0] = -1;
        RETURNS(PG_ERR_TIMEOUT, "waiting for rank 1 to send tag 4",
                pg_recv(group, buffer, 1, PG_INT32, 1, 4, NULL));
        buffer[LARGE - 1] = 42;
        RETURNS(PG_ERR_TIMEOUT, "waiting for rank 1 to receive tag 5",
                pg_send(group, buffer, LARGE, PG_INT32, 1, 5));
        buffer[LARGE - 1] = 0; /* the program's again */
        OK(pg_group_set_timeout(group, PG_FOREVER));
    }
    meet();
    if (rank == 1) {
        OK(pg_send(group, &rank, 1, PG_INT32, 0, 4));
        OK(pg_recv(group, buffer, LARGE, PG_INT32, 0, 5, NULL));
        ck_assert_int_eq(buffer[LARGE - 1], 42);
    } else if (rank == 0) {
        int value;
        OK(pg_recv(group, &value, 1, PG_INT32, 1, 4, NULL));
        ck_assert(value == 1 && buffer[0] == -1);
    }
    OK(pg_barrier(group, NULL));
}

GROUP_TEST(monitored_barrier_names_the_missing, on_fresh_group)
{
    int *missing = test_alloc((size_t)size * sizeof *missing);
    int count = 0;
    if (rank == 0) {
        RETURNS(PG_ERR_TIMEOUT, size == 2 ? "rank 1 did not arrive" : "ranks 1, 2",
                pg_monitored_barrier(group, SHORT, missing, &count));
        ck_assert_int_eq(count, size - 1);
        for (int i = 0; i < count; i++)
            ck_assert_int_eq(missing[i], i + 1);
        RETURNS(PG_ERR_GROUP_FAILED, "did not arrive", pg_group_status(group));
    }
    meet();
    free(missing);
}

/* The even ranks come and give up early, so their notes are there when rank 0 arrives. */
GROUP_TEST(monitored_barrier_spares_the_present, on_fresh_group)
{
    int *missing = test_alloc((size_t)size * sizeof *missing);
    int count = 0;
    if (rank > 0 && rank % 2 == 0)
        RETURNS(PG_ERR_TIMEOUT, "did not arrive", pg_monitored_barrier(group, 0, NULL, NULL));
    meet();
    if (rank == 0) {
        RETURNS(PG_ERR_TIMEOUT, "did not arrive",
                pg_monitored_barrier(group, 0.2, missing, &count));
        ck_assert_int_eq(count, size / 2);
        for (int i = 0; i < count; i++)
            ck_assert_int_eq(missing[i], 2 * i + 1);
    }
    meet();
    free(missing);
}

GROUP_TEST(monitored_barrier_fails_a_latecomer, on_fresh_group)
{
    if (rank != last())
        RETURNS(PG_ERR_TIMEOUT, "did not arrive", pg_monitored_barrier(group, 0, NULL, NULL));
    meet();
    if (rank == last())
        RETURNS(PG_ERR_PEER, "gave up", pg_monitored_barrier(group, 60, NULL, NULL));
    meet();
}

GROUP_TEST(monitored_barrier_without_a_limit_notices_who_left, on_fresh_group)
{
    if (rank != 0)
        RETURNS(PG_ERR_PEER, "gave up or destroyed",
                pg_monitored_barrier(group, PG_FOREVER, NULL, NULL));
}

/* All members have given the host the collective, so that runs it to its end. Only a slow network
 * would show a buffer that is given back too soon, so the promised time is checked as well. */
GROUP_TEST(destroy_outlasts_what_the_host_still_runs, on_fresh_group)
{
    const size_t count = 5000000;
    int *in = test_alloc(count * sizeof *in), *out = test_alloc(count * sizeof *out);
    pg_work *work;
    memset(in, 1, count * sizeof *in);
    meet();
    OK(pg_allreduce(group, in, out, count, PG_INT32, PG_BOR, &work));
    OK(pg_group_abort(group));
    const bool was_given_up = pg_work_wait(work) != PG_OK;
    const double began = MPI_Wtime();
    pg_work_free(work);
    OK(pg_group_destroy(group));
    ck_assert(!was_given_up || MPI_Wtime() - began >= 0.4);
    group = NULL;
    memset(out, 0, count * sizeof *out);
    for (int turn = 0; turn < 100; turn++) {
        meet();
        OK(pg_progress());
    }
    ck_assert_msg(!memchr(out, 1, count * sizeof *out), "the buffer was still borrowed");
    free(in);
    free(out);
}

GROUP_TEST(abort_ends_everything, on_fresh_group)
{
    pg_work *works[4] = {0};
    static int sent[LARGE];
    int value;
    if (rank == 0) {
        OK(pg_irecv(group, &value, 1, PG_INT32, 1, 0, &works[0]));
        OK(pg_isend(group, sent, LARGE, PG_INT32, 1, 0, &works[1]));
        OK(pg_allreduce(group, buffer, buffer, LARGE, PG_INT32, PG_BOR, &works[2]));
        OK(pg_barrier(group, &works[3]));
        OK(pg_group_abort(group));
        for (size_t i = 0; i < 4; i++) {
            RETURNS(PG_ERR_GROUP_FAILED, "pg_group_abort", pg_work_wait(works[i]));
            pg_work_free(works[i]);
        }
    }
    meet();
}

GROUP_TEST(abort_keeps_the_first_reason, on_fresh_group)
{
    RETURNS(PG_ERR_INVALID, "the reason is NULL", pg_group_abort_because(group, NULL));
    OK(pg_group_status(group));
    meet();
    OK(pg_group_abort_because(group, "100%s of the mesh is bad"));
    OK(pg_group_abort(group));
    RETURNS(PG_ERR_GROUP_FAILED, "100%s of the mesh is bad", pg_group_status(group));
}

GROUP_TEST(abort_releases_the_others, on_fresh_group)
{
    pg_work *work;
    if (rank == 0) {
        OK(pg_group_abort(group));
        return;
    }
    OK(pg_barrier(group, &work));
    RETURNS(PG_ERR_PEER, "rank", pg_work_wait(work));
    pg_work_free(work);
    RETURNS(PG_ERR_GROUP_FAILED, "pg_barrier", pg_barrier(group, &work));
}

GROUP_TEST(leaving_releases_the_others, on_fresh_group)
{
    if (rank != 0)
        RETURNS(PG_ERR_PEER, "rank", pg_barrier(group, NULL));
}

GROUP_TEST(destroy_gives_up_what_nobody_joins, on_fresh_group)
{
    pg_work *works[2] = {0};
    static int sent[LARGE];
    if (rank == 0) {
        OK(pg_isend(group, sent, LARGE, PG_INT32, 1, 0, &works[0]));
        OK(pg_allreduce(group, buffer, buffer, LARGE, PG_INT32, PG_BOR, &works[1]));
        OK(pg_group_set_timeout(group, SHORT));
        RETURNS(PG_ERR_TIMEOUT, "the group still exists", pg_group_destroy(group));
        RETURNS(PG_ERR_STATE, "being destroyed", pg_barrier(group, NULL));
        OK(pg_group_set_timeout(group, PG_FOREVER));
    }
    meet();
    OK(pg_group_destroy(group));
    group = NULL;
    for (size_t i = 0; i < 2 && rank == 0; i++) {
        pg_status status = pg_work_wait_for(works[i], 0);
        ck_assert(status == PG_ERR_PEER || status == PG_ERR_GROUP_FAILED);
        pg_work_free(works[i]);
    }
}

GROUP_TEST(mismatched_calls, on_fresh_group)
{
    pg_status status =
        pg_allreduce(group, buffer, buffer, rank == 0 ? 2 : 1, PG_INT32, PG_BOR, NULL);
    ck_assert_msg(status == PG_ERR_MISMATCH || status == PG_ERR_PEER, "%s", pg_status_name(status));
    RETURNS(PG_ERR_GROUP_FAILED, "pg_allreduce", pg_barrier(group, NULL));
}

void add_failure_tests(Suite *suite)
{
    if (test_size == 1)
        return; /* there is nobody to wait for */
    TCase *tests = test_case(suite, "failures");
    tcase_add_test(tests, waits_only_observe);
    tcase_add_test(tests, blocking_collective_times_out);
    tcase_add_test(tests, a_split_that_times_out_names_itself);
    tcase_add_test(tests, transfers_time_out);
    if (test_message_path() &&
        strcmp(test_message_path(), "shm") == 0) { /* the host tells nothing */
        tcase_add_test(tests, a_receive_explains_a_cycle);
        tcase_add_test(tests, a_wait_explains_a_cycle);
        tcase_add_test(tests, a_cycle_may_pass_through_a_collective);
    }
    tcase_add_test(tests, monitored_barrier_names_the_missing);
    tcase_add_test(tests, monitored_barrier_spares_the_present);
    tcase_add_test(tests, monitored_barrier_fails_a_latecomer);
    tcase_add_test(tests, monitored_barrier_without_a_limit_notices_who_left);
    tcase_add_test(tests, abort_ends_everything);
    tcase_add_test(tests, abort_keeps_the_first_reason);
    tcase_add_test(tests, abort_releases_the_others);
    tcase_add_test(tests, leaving_releases_the_others);
    tcase_add_test(tests, destroy_gives_up_what_nobody_joins);
    if (!test_option("path")) /* only shared memory can tell */
        tcase_add_test(tests, mismatched_calls);
    if (test_option("large-loan"))
        tcase_add_test(test_case(suite, "loan"), destroy_outlasts_what_the_host_still_runs);
}
