/* Sends that return without a receive, which the standard does not promise but programs lean on;
 * and very long queues. */
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/algos/messages/semantics.h"

static const int eager_sizes[] = {0, 48, 49, 4000, 8192, 8193, 65536, 200000};

static bool host_would_block(int bytes)
{
    return bytes > 4000 && host_fails(EVERY_HOST, "buffers only a few KiB");
}

START_TEST(both_ranks_send_before_they_receive)
{
    for (size_t i = 0; i < PGS_COUNT_OF(eager_sizes) && !host_would_block(eager_sizes[i]); i++) {
        int count = eager_sizes[i] > 10000 ? 8 : 600;
        test_context("%d messages of %d bytes", count, eager_sizes[i]);
        for (int tag = 0; tag < count; tag++)
            send_tagged(eager_sizes[i], tag, pair);
        for (int tag = 0; tag < count; tag++)
            recv_tagged(eager_sizes[i], tag, pair);
    }
}
END_TEST

START_TEST(a_rank_sends_to_itself_before_it_receives)
{
    if (host_fails(EVERY_HOST, "need not buffer a message to the rank itself"))
        return;
    for (size_t i = 0; i < PGS_COUNT_OF(eager_sizes); i++) {
        struct payload data = payload_of(eager_sizes[i], PLAIN, i);
        MPI_Send(BUFFER(data), me, 1, pair);
        payload_free(&data);
    }
    for (size_t i = 0; i < PGS_COUNT_OF(eager_sizes); i++) {
        struct payload room = payload_room(eager_sizes[i], PLAIN);
        MPI_Recv(BUFFER(room), me, 1, pair, MPI_STATUS_IGNORE);
        payload_consume(&room, eager_sizes[i], i);
    }
}
END_TEST

/* Each rank waits outside MPI while the other works, so neither can count on the other's calls. */
START_TEST(thousands_of_sends_return_before_the_receiver_enters_mpi)
{
    static const int lengths[] = {8, 1000, 8, 8, 200, 8000};
    if (host_fails(EVERY_HOST, "needs both ranks in MPI once its queue is full"))
        return;
    if (!sender)
        outside_wait();
    for (int tag = 0; tag < 5000; tag++)
        (sender ? send_tagged : recv_tagged)(lengths[tag % PGS_COUNT_OF(lengths)], tag, pair);
    outside_signal(world_peer);
    if (sender)
        outside_wait();
}
END_TEST

/* The standard forbids this, but it works on a host until its queue is full. */
START_TEST(short_sends_need_their_buffer_no_longer_than_the_call)
{
    static MPI_Request requests[600];
    const int bytes = _i % 2 ? 3600 : 4, count = (int)PGS_COUNT_OF(requests);
    if (host_fails(EVERY_HOST, "copies only as many as its queue holds"))
        return;
    struct payload data = payload_room(bytes, PLAIN);
    if (!sender)
        outside_wait();
    for (int tag = 0; sender && tag < count; tag++) {
        payload_fill(&data, (uint64_t)tag);
        if (_i < 2)
            MPI_Isend(BUFFER(data), peer, tag, pair, &requests[tag]);
#if MPI_VERSION >= 4
        else
            MPI_Isendrecv(BUFFER(data), peer, tag, NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, pair,
                          &requests[tag]);
#endif
    }
    payload_free(&data);
    if (sender)
        outside_signal(world_peer);
    for (int tag = 0; tag < count; tag++)
        if (sender)
            MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        else
            recv_tagged(bytes, tag, pair);
}
END_TEST

START_TEST(a_persistent_send_that_has_ended_starts_again_without_a_wait)
{
    if (host_fails(MPICH_HOST, "refuses to start it"))
        return;
    struct payload data = payload_of(8, PLAIN, 1);
    MPI_Request request;
    MPI_Send_init(BUFFER(data), peer, 1, pair, &request);
    for (int turn = 0; turn < 3; turn++) {
        MPI_Start(&request);
        recv_tagged(8, 1, pair);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    payload_free(&data);
}
END_TEST

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

#define BURST_BYTES (24 << 20)

/* The copies are the receiver's, and for the longest the sender's. */
START_TEST(bursts_of_copies_reuse_their_pages)
{
    static const int lengths[] = {8000, 200000, 1000000};
    const int bytes = lengths[_i], count = BURST_BYTES / bytes;
    if (host_fails(EVERY_HOST, "buffers only a few KiB"))
        return;
    void *attached = test_alloc(BURST_BYTES * 2);
    MPI_Buffer_attach(attached, BURST_BYTES * 2);
    struct payload data = payload_of(bytes, PLAIN, 1);
    long fewest = LONG_MAX;
    for (int round = 0; round < 5; round++) {
        const long before = page_faults();
        for (int i = 0; sender && i < count; i++)
            MPI_Bsend(BUFFER(data), peer, 1, pair);
        MPI_Barrier(pair);
        for (int i = 0; !sender && i < count; i++)
            MPI_Recv(BUFFER(data), peer, 1, pair, MPI_STATUS_IGNORE);
        MPI_Barrier(pair);
        const long faults = page_faults() - before;
        fewest = faults < fewest ? faults : fewest;
    }
    ck_assert_int_lt(fewest, BURST_BYTES / 4096 / 8);
    payload_consume(&data, bytes, 1);
    MPI_Buffer_detach((void *)&attached, &(int){0});
    free(attached);
}
END_TEST

/* Hosts search their queues from the front. */
static int queue_length(void)
{
    return host_fails(EVERY_HOST, "takes quadratic time over a long queue") ? 2000 : 100000;
}

/* A permutation of the numbers below the queue's length; the tag is the number's lower part. */
static int shuffled(int i, int length)
{
    return (int)((int64_t)i * 7919 % length);
}

#define TAGS 25000

START_TEST(very_many_receives_are_posted)
{
    int length = queue_length(), *numbers = test_alloc(length * sizeof *numbers);
    MPI_Request *requests = test_alloc(length * sizeof *requests);
    for (int i = 0; !sender && i < length; i++)
        MPI_Irecv(&numbers[i], 1, MPI_INT, peer, i % TAGS, pair, &requests[i]);
    MPI_Barrier(pair);
    for (int i = 0; sender && i < length; i++) {
        int tags = length < TAGS ? length : TAGS, number = i / tags * tags + shuffled(i, tags);
        MPI_Send(&number, 1, MPI_INT, peer, number % TAGS, pair);
    }
    if (!sender)
        complete(WAITALL, length, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; !sender && i < length; i++)
        ck_assert_int_eq(numbers[i], i);
    free(requests);
    free(numbers);
}
END_TEST

START_TEST(very_many_messages_are_unexpected)
{
    int length = queue_length();
    for (int i = 0; sender && i < length; i++)
        MPI_Send(&i, 1, MPI_INT, peer, i % TAGS, pair);
    (sender ? send_tagged : recv_tagged)(0, TAGS, pair);
    for (int i = 0; !sender && i < length; i++) {
        int tags = length < TAGS ? length : TAGS, number = i / tags * tags + shuffled(i, tags), got;
        MPI_Recv(&got, 1, MPI_INT, peer, number % TAGS, pair, MPI_STATUS_IGNORE);
        ck_assert_int_eq(got, number);
    }
    assert_nothing_left(pair);
}
END_TEST

START_TEST(many_synchronous_sends_are_pending)
{
    int length = queue_length() / 10, *numbers = test_alloc(length * sizeof *numbers);
    MPI_Request *requests = test_alloc(length * sizeof *requests);
    for (int i = 0; i < length; i++) {
        numbers[i] = i;
        MPI_Issend(&numbers[i], 1, MPI_INT, peer, i, pair, &requests[i]);
    }
    for (int i = length - 1; i >= 0; i--) {
        int got;
        MPI_Recv(&got, 1, MPI_INT, peer, i, pair, MPI_STATUS_IGNORE);
        ck_assert_int_eq(got, i);
    }
    complete(WAITALL, length, requests, MPI_STATUSES_IGNORE);
    free(requests);
    free(numbers);
}
END_TEST

void add_buffering_cases(Suite *suite)
{
    TCase *buffering = message_case(suite, "buffering");
    tcase_add_test(buffering, both_ranks_send_before_they_receive);
    tcase_add_test(buffering, a_rank_sends_to_itself_before_it_receives);
    tcase_add_test(buffering, thousands_of_sends_return_before_the_receiver_enters_mpi);
    tcase_add_loop_test(buffering, short_sends_need_their_buffer_no_longer_than_the_call, 0,
                        MPI_VERSION >= 4 ? 4 : 2);
    tcase_add_test(buffering, a_persistent_send_that_has_ended_starts_again_without_a_wait);
    tcase_add_loop_test(buffering, bursts_of_copies_reuse_their_pages, 0, 3);
    TCase *queues = message_case(suite, "queues");
    tcase_add_test(queues, very_many_receives_are_posted);
    tcase_add_test(queues, very_many_messages_are_unexpected);
    tcase_add_test(queues, many_synchronous_sends_are_pending);
}
