/* Sends and receives. */
#include <stdlib.h>

#include "tests/shim/pg/suites.h"

#define LARGE 100000 /* ints: beyond every host's eager limit */

static int next(void)
{
    return (rank + 1) % size;
}

static int previous(void)
{
    return (rank + size - 1) % size;
}

GROUP_TEST(every_type, on_both_groups)
{
    for (pg_dtype type = PG_INT8; type <= PG_COMPLEX128; type++) {
        unsigned char in[3 * 16];
        unsigned char out[5 * 16] = {0};
        pg_envelope envelope;
        memset(in, rank + 1, sizeof in);
        ASSERT_PATH("pg_sendrecv", test_message_path(), NULL,
                    OK(pg_sendrecv(group, in, 3, next(), (int)type, out, 5, previous(), PG_ANY_TAG,
                                   type, &envelope)));
        ck_assert(envelope.source == previous() && envelope.tag == (int)type &&
                  envelope.count == 3);
        for (size_t at = 0; at < sizeof out; at++)
            ck_assert_int_eq(out[at], at < 3 * pg_dtype_size(type) ? previous() + 1 : 0);
    }
}

GROUP_TEST(sendrecv_in_place, on_both_groups)
{
    int *values = test_alloc(LARGE * sizeof *values);
    for (int i = 0; i < LARGE; i++)
        values[i] = i + rank;
    OK(pg_sendrecv(group, values, LARGE, next(), 0, values, LARGE, previous(), 0, PG_INT32, NULL));
    for (int i = 0; i < LARGE; i++)
        ck_assert(values[i] == i + previous());
    free(values);
}

/* A sanitizer ends the program that asks for so much. */
GROUP_TEST(sendrecv_without_memory_for_its_copy, on_both_groups)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    const size_t bytes = (size_t)1 << 60;
    char data = 0;
    RETURNS(PG_ERR_NO_MEMORY, "copy",
            pg_sendrecv(group, &data, bytes, next(), 0, &data, 1, previous(), 0, PG_UINT8, NULL));
#endif
    OK(pg_barrier(group, NULL));
}

static int receive_from_anyone(int tag, bool blocking)
{
    int payload = -1;
    pg_envelope envelope;
    if (blocking) {
        OK(pg_recv(group, &payload, 1, PG_INT32, PG_ANY_SOURCE, tag, &envelope));
    } else {
        pg_work *work;
        OK(pg_irecv(group, &payload, 1, PG_INT32, PG_ANY_SOURCE, tag, &work));
        OK(pg_work_wait(work));
        envelope = (pg_envelope){pg_work_source_rank(work), pg_work_tag(work),
                                 .count = pg_work_received_count(work)};
        pg_work_free(work);
    }
    ck_assert(payload == envelope.source && envelope.tag == tag && envelope.count == 1);
    return payload;
}

/* After PyTorch's test_send_recv_any_source. */
GROUP_TEST(any_source, on_both_groups)
{
    int *seen = test_alloc((size_t)size * sizeof *seen);
    for (int receiver = 0; receiver < size; receiver++)
        for (int tag = 0; tag < 2; tag++) {
            if (rank != receiver)
                OK(pg_send(group, &rank, 1, PG_INT32, receiver, tag));
            for (int left = rank == receiver ? size - 1 : 0; left > 0; left--)
                seen[receive_from_anyone(tag, tag == 0)]++;
        }
    OK(pg_allreduce(group, seen, seen, (size_t)size, PG_INT32, PG_SUM, NULL));
    for (int r = 0; r < size; r++)
        ck_assert_int_eq(seen[r], 2 * (size - 1));
    free(seen);
}

GROUP_TEST(order_and_tags, on_both_groups)
{
    enum {
        MESSAGES = 12
    };
    int *values = test_alloc((LARGE + MESSAGES) * sizeof *values);
    int *room = test_alloc(LARGE * sizeof *room);
    pg_work *sends[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        values[i] = i;
    for (int i = 0; i < MESSAGES; i++)
        OK(pg_isend(group, values + i, i % 3 ? 1 : LARGE, PG_INT32, next(),
                    i % 2 ? pg_max_tag() : 0, &sends[i]));
    /* First the odd ones, though an even one was sent first. */
    for (int i = 1; i < 2 * MESSAGES + 1; i += 2) {
        int wanted = i < MESSAGES ? i : i - MESSAGES - 1;
        pg_envelope envelope;
        OK(pg_recv(group, room, LARGE, PG_INT32, previous(), wanted % 2 ? pg_max_tag() : 0,
                   &envelope));
        ck_assert(room[0] == wanted && envelope.count == (wanted % 3 ? 1 : LARGE));
    }
    OK(pg_work_wait_all(sends, MESSAGES, PG_FOREVER));
    for (int i = 0; i < MESSAGES; i++) {
        ck_assert_int_eq(pg_work_source_rank(sends[i]), PG_NO_RANK);
        pg_work_free(sends[i]);
    }
    free(values);
    free(room);
}

GROUP_TEST(the_earliest_receive_wins, on_both_groups)
{
    const struct {
        int source, tag, gets;
    } wanted[] = {{PG_ANY_SOURCE, 1, 2},
                  {previous(), PG_ANY_TAG, 0},
                  {previous(), 2, 1},
                  {PG_ANY_SOURCE, PG_ANY_TAG, 3},
                  {previous(), 1, 4}};
    int got[PGS_COUNT_OF(wanted)];
    pg_work *works[PGS_COUNT_OF(wanted)];
    const int count = (int)PGS_COUNT_OF(wanted);
    for (int i = 0; i < count; i++)
        OK(pg_irecv(group, &got[i], 1, PG_INT32, wanted[i].source, wanted[i].tag, &works[i]));
    OK(pg_barrier(group, NULL));
    for (int i = 0; i < count; i++)
        OK(pg_send(group, &i, 1, PG_INT32, next(), i < 2 ? 2 : 1));
    for (int i = count - 1; i >= 0; i--) {
        finish(works[i]);
        ck_assert_int_eq(got[i], wanted[i].gets);
    }
    OK(pg_barrier(group, NULL));
}

GROUP_TEST(cancelling, on_both_groups)
{
    int value = -1;
    bool done;
    pg_work *work;
    for (int source = 0; source < 2; source++) {
        OK(pg_irecv(group, &value, 1, PG_INT32, source ? previous() : PG_ANY_SOURCE, 7, &work));
        OK(pg_work_test(work, &done));
        ck_assert(!done && pg_work_source_rank(work) == PG_NO_RANK && pg_work_tag(work) == -1);
        OK(pg_work_cancel(work));
        OK(pg_work_cancel(work));
        RETURNS(PG_ERR_CANCELLED, "pg_irecv", pg_work_wait(work));
        ck_assert(value == -1 && pg_work_received_count(work) == 0);
        pg_work_free(work);
    }
    OK(pg_barrier(group, NULL));

    /* The message goes to the next receive, and cancelling that one is too late. */
    pg_work *send;
    OK(pg_isend(group, &rank, 1, PG_INT32, next(), 7, &send));
    RETURNS(PG_ERR_INVALID, "only a receive", pg_work_cancel(send));
    OK(pg_irecv(group, &value, 1, PG_INT32, previous(), 7, &work));
    OK(pg_work_wait(work));
    OK(pg_work_cancel(work));
    finish(work);
    finish(send);
    ck_assert_int_eq(value, previous());
}

static void truncate_one(size_t count, bool message_first, bool blocking)
{
    /* Open MPI 4.1 cuts a message to the rank itself short without a word, if the receive waits. */
    if (!message_first && pg_size(group) == 1 && strstr(pg_host_version(), "Open MPI"))
        return;
    test_context("%zu elements, message first %d, blocking %d", count, message_first, blocking);
    int *sent = memset(test_alloc(count * sizeof *sent), 1, count * sizeof *sent);
    int *room = test_alloc(count * sizeof *room);
    pg_work *send = NULL;
    pg_work *receive = NULL;
    if (message_first)
        OK(pg_isend(group, sent, count, PG_INT32, next(), 3, &send));
    else
        OK(pg_irecv(group, room, count / 2, PG_INT32, PG_ANY_SOURCE, PG_ANY_TAG, &receive));
    OK(pg_barrier(group, NULL));
    OK(pg_progress());
    if (!message_first)
        OK(pg_isend(group, sent, count, PG_INT32, next(), 3, &send));
    else if (!blocking)
        OK(pg_irecv(group, room, count / 2, PG_INT32, PG_ANY_SOURCE, PG_ANY_TAG, &receive));

    if (receive) {
        RETURNS(PG_ERR_TRUNCATED, "is longer than", pg_work_wait(receive));
        ck_assert_str_eq(pg_work_error(receive), pg_last_error());
        ck_assert(pg_work_source_rank(receive) == previous() && pg_work_tag(receive) == 3);
    } else {
        RETURNS(PG_ERR_TRUNCATED, "runcated", /* the host's own word */
                pg_recv(group, room, count / 2, PG_INT32, previous(), 3, NULL));
    }
    /* Open MPI 4.1's single copy writes all of a large message, whatever the room. */
    bool host_overruns = count == LARGE && strstr(pg_host_version(), "Open MPI");
    for (size_t i = count / 2; i < count && !host_overruns; i++)
        ck_assert(room[i] == 0);
    finish(send);

    /* The very same receive again, which reuses the host's request. */
    pg_envelope envelope;
    OK(pg_sendrecv(group, sent, 1, next(), 3, room, count / 2, receive ? PG_ANY_SOURCE : previous(),
                   receive ? PG_ANY_TAG : 3, PG_INT32, &envelope));
    ck_assert(envelope.count == 1 && room[0] == sent[0]);
    pg_work_free(receive);
    free(sent);
    free(room);
    OK(pg_barrier(group, NULL));
}

/* WORLD's handler is fatal all the while, and the group goes on working. */
GROUP_TEST(truncation, on_both_groups)
{
    for (size_t count = 4; count <= LARGE; count = count == 4 ? LARGE : LARGE + 1) {
        truncate_one(count, false, false);
        truncate_one(count, true, false);
        truncate_one(count, true, true);
    }
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    ck_assert(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

GROUP_TEST(broken_elements, on_both_groups)
{
    int room[2];
    pg_work *send;
    OK(pg_isend(group, "hello", 5, PG_UINT8, next(), 0, &send));
    RETURNS(PG_ERR_MISMATCH, "5 bytes", pg_recv(group, room, 2, PG_INT32, previous(), 0, NULL));
    finish(send);
}

/* They fit a ring, so their sender is done and wakes nobody. A host may take one in each test. */
GROUP_TEST(a_test_looks_behind_unmatched_messages, on_fresh_group)
{
    const int unmatched = 200;
    int value = 0;
    if (size < 2)
        return;
    if (rank == 1) {
        sleep_for(0.02);
        for (int i = 0; i <= unmatched; i++)
            OK(pg_send(group, &value, 1, PG_INT32, 0, i == unmatched));
    } else if (rank == 0) {
        pg_work *last;
        int made = 0;
        OK(pg_irecv(group, &value, 1, PG_INT32, 1, 1, &last));
        for (bool done = false; !done; made++, sleep_for(0.005))
            OK(pg_work_test(last, &done));
        finish(last);
        ck_assert(made < unmatched || test_count("pg_irecv", "host", NULL) > 0);
        for (int i = 0; i < unmatched; i++)
            OK(pg_recv(group, &value, 1, PG_INT32, 1, 0, NULL));
    }
}

void add_transfer_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "transfers");
    tcase_add_test(tests, every_type);
    tcase_add_test(tests, sendrecv_in_place);
    tcase_add_test(tests, sendrecv_without_memory_for_its_copy);
    tcase_add_test(tests, any_source);
    tcase_add_test(tests, order_and_tags);
    tcase_add_test(tests, the_earliest_receive_wins);
    tcase_add_test(tests, cancelling);
    tcase_add_test(tests, truncation);
    tcase_add_test(tests, broken_elements);
    tcase_add_test(tests, a_test_looks_behind_unmatched_messages);
}
