/* Which receive gets which message. */
#include "tests/algos/messages/semantics.h"
#include "tests/support/random.h"

/* The four kinds of receive: bit 0 is any source, and bit 1 is any tag. */
#define SOURCE_OF(kind) ((kind) % 2 ? MPI_ANY_SOURCE : peer)
#define TAG_OF(kind, tag) ((kind) / 2 % 2 ? MPI_ANY_TAG : (tag))

#define TRAIN 24

static int size_in_train(int i)
{
    return sizes[(3 - i - i / SIZES + 4 * TRAIN) % SIZES];
}

static void send_train(bool posted_first)
{
    struct payload data[TRAIN];
    MPI_Request requests[TRAIN];
    buffer_attach(TRAIN * (LARGE + MPI_BSEND_OVERHEAD) / 3);
    if (posted_first)
        MPI_Barrier(pair);
    for (int i = 0; i < TRAIN; i++) {
        struct way way = {.form = i % 5 ? NONBLOCKING : PERSISTENT, .mode = i % READY};
        data[i] = payload_of(size_in_train(i), i % 7 ? PLAIN : ROWS, i);
        send_start(way, &data[i], peer, 5, pair, &requests[i]);
    }
    if (!posted_first)
        MPI_Barrier(pair);
    for (int i = 0; i < TRAIN; i++) {
        request_finish(&requests[i], MPI_STATUS_IGNORE);
        payload_free(&data[i]);
    }
    buffer_detach();
}

static void recv_train(bool posted_first)
{
    struct payload rooms[TRAIN];
    MPI_Request requests[TRAIN];
    if (!posted_first)
        MPI_Barrier(pair);
    for (int i = 0; i < TRAIN; i++) {
        rooms[i] = payload_room(LARGE, PLAIN);
        MPI_Irecv(BUFFER(rooms[i]), SOURCE_OF(i), TAG_OF(i, 5), pair, &requests[i]);
    }
    if (posted_first)
        MPI_Barrier(pair);
    for (int i = TRAIN - 1; i >= 0; i--) {
        MPI_Status status;
        MPI_Wait(&requests[i], &status);
        status_check(&status, peer, 5, size_in_train(i));
        payload_consume(&rooms[i], size_in_train(i), i);
    }
}

START_TEST(no_size_or_mode_overtakes_another)
{
    if (sender)
        send_train(_i);
    else
        recv_train(_i);
}
END_TEST

START_TEST(small_sends_do_not_overtake_a_backlog)
{
    enum {
        BACKLOG = 700
    };
    static struct transfer sends[BACKLOG];
    for (int tag = 0; sender && tag < BACKLOG; tag++)
        sends[tag] = isend_tagged(STANDARD, tag % 3 ? 5000 : 8, tag, pair);
    if (sender)
        send_tagged(8, BACKLOG, pair);
    for (int tag = 0; sender && tag < BACKLOG; tag++)
        transfer_finish(&sends[tag]);
    for (int tag = 0; !sender && tag <= BACKLOG; tag++) {
        struct payload room = payload_room(5000, PLAIN);
        MPI_Recv(BUFFER(room), peer, MPI_ANY_TAG, pair, MPI_STATUS_IGNORE);
        payload_consume(&room, tag % 3 && tag < BACKLOG ? 5000 : 8, tag);
    }
}
END_TEST

START_TEST(the_earliest_posted_receive_wins)
{
    /* Every sequence of three kinds, the last as a blocking call. */
    for (int kinds = 0; kinds < 64; kinds++) {
        int got[3] = {-1, -1, -1};
        MPI_Request requests[2];
        test_context("kinds %d, %d and %d", kinds % 4, kinds / 4 % 4, kinds / 16);
        for (int i = 0; !sender && i < 2; i++)
            MPI_Irecv(&got[i], 1, MPI_INT, SOURCE_OF(kinds >> 2 * i), TAG_OF(kinds >> 2 * i, 1),
                      pair, &requests[i]);
        MPI_Barrier(pair);
        for (int i = 0; sender && i < 3; i++)
            MPI_Send(&i, 1, MPI_INT, peer, 1, pair);
        if (sender)
            continue;
        MPI_Recv(&got[2], 1, MPI_INT, SOURCE_OF(kinds >> 4), TAG_OF(kinds >> 4, 1), pair,
                 MPI_STATUS_IGNORE);
        complete(WAITALL, 2, requests, MPI_STATUSES_IGNORE);
        ck_assert_msg(got[0] == 0 && got[1] == 1 && got[2] == 2, "the receives got %d, %d and %d",
                      got[0], got[1], got[2]);
    }
}
END_TEST

START_TEST(a_receive_takes_the_earliest_message_that_fits)
{
    enum {
        COUNT = 200
    };
    int tags[COUNT], numbers[COUNT];
    bool taken[COUNT] = {0};
    MPI_Request requests[COUNT];
    uint64_t seed = _i;
    for (int i = 0; i < COUNT; i++) {
        tags[i] = 1024 * random_between(&seed, 0, 7);
        numbers[i] = i;
        MPI_Isend(&numbers[i], 1, MPI_INT, peer, tags[i], pair, &requests[i]);
    }
    MPI_Barrier(pair);
    for (int left = COUNT; left > 0; left--) {
        int kind = random_between(&seed, 0, 3), some = random_between(&seed, 0, COUNT - 1);
        while (taken[some])
            some = (some + 1) % COUNT;
        int tag = TAG_OF(kind, tags[some]), earliest = 0, got;
        while (taken[earliest] || (tag != MPI_ANY_TAG && tags[earliest] != tag))
            earliest++;
        MPI_Recv(&got, 1, MPI_INT, SOURCE_OF(kind), tag, pair, MPI_STATUS_IGNORE);
        ck_assert_int_eq(got, earliest);
        taken[earliest] = true;
    }
    complete(WAITALL, COUNT, requests, MPI_STATUSES_IGNORE);
}
END_TEST

START_TEST(a_receive_leaves_other_sources_alone)
{
    int from_self = -1, mine = 7;
    MPI_Request request;
    MPI_Irecv(&from_self, 1, MPI_INT, me, MPI_ANY_TAG, pair, &request);
    struct transfer send = isend_tagged(STANDARD, 4, 1, pair);
    recv_tagged(4, 1, pair);
    transfer_finish(&send);
    assert_pending(&request);
    MPI_Send(&mine, 1, MPI_INT, me, 1, pair);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(from_self, 7);
}
END_TEST

START_TEST(every_bit_of_a_tag_counts)
{
    int *bound, found, count = 0;
    struct transfer sends[32];
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    ck_assert(found);
    for (int64_t tag = 1; tag < *bound; tag *= 2)
        sends[count++] = isend_tagged(STANDARD, 8, (int)tag, pair);
    sends[count++] = isend_tagged(STANDARD, 8, *bound, pair);
    struct transfer zero = isend_tagged(STANDARD, 8, 0, pair);
    recv_tagged(8, 0, pair);
    for (int i = count - 1; i >= 0; i--)
        recv_tagged(8, sends[i].tag, pair);
    for (int i = 0; i < count; i++)
        transfer_finish(&sends[i]);
    transfer_finish(&zero);
}
END_TEST

void add_matching_cases(Suite *suite)
{
    TCase *matching = message_case(suite, "matching");
    tcase_add_loop_test(matching, no_size_or_mode_overtakes_another, 0, 2);
    tcase_add_test(matching, small_sends_do_not_overtake_a_backlog);
    tcase_add_test(matching, the_earliest_posted_receive_wins);
    tcase_add_test(matching, a_receive_leaves_other_sources_alone);
    tcase_add_test(matching, every_bit_of_a_tag_counts);
    tcase_add_loop_test(message_case(suite, "earliest"),
                        a_receive_takes_the_earliest_message_that_fits, 0, 3);
}
