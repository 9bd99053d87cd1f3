/* Senders that are far ahead of their receivers. They must get on, and memory must stay bounded. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

/* More than a receiver holds before it makes its senders wait. */
#define FLOOD_BYTES (40 << 20)

/* Eager messages, which together are more than it ever holds. */
#define BURST 1000

static void wait_in_pgshim(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void wait_in_the_host(void)
{
    PMPI_Barrier(pair);
}

static void wait_outside_mpi(void)
{
    if (sender)
        outside_signal(world_peer);
    else
        outside_wait();
}

static void send_ahead(int count, int bytes, void (*meet)(void))
{
    for (int tag = 0; sender && tag < count; tag++)
        send_tagged(bytes, tag, pair);
    meet();
    for (int tag = 0; !sender && tag < count; tag++)
        recv_tagged(bytes, tag, pair);
}

START_TEST(a_receiver_that_takes_nothing_stops_holding_its_sender_up)
{
    static void (*const meetings[])(void) = {wait_in_pgshim, wait_in_the_host, wait_outside_mpi};
    send_ahead(FLOOD_BYTES / 8200, 8200, meetings[_i]);
}
END_TEST

START_TEST(what_a_host_sends_eagerly_is_buffered_without_limit)
{
    send_ahead(4 * FLOOD_BYTES / 16000, 16000, wait_in_pgshim);
}
END_TEST

/* Only a hook tells that the receiver is waiting, and not computing. */
START_TEST(a_long_send_is_buffered_while_its_receiver_is_in_the_host)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    send_ahead(1, LARGE, strstr(version, "Intel") ? wait_in_pgshim : wait_in_the_host);
}
END_TEST

/* The receiver waits in MPI meanwhile. */
static void assert_some_stay_pending(int count, MPI_Request *sends, double seconds)
{
    static MPI_Status statuses[BURST];
    int done = false;
    for (const double began = MPI_Wtime(); sender && !done && MPI_Wtime() - began < seconds;)
        MPI_Testall(count, sends, &done, statuses);
    ck_assert(!done);
    MPI_Barrier(MPI_COMM_WORLD);
}

START_TEST(a_burst_of_sends_fills_the_receiver_only_so_far)
{
    static MPI_Request sends[BURST];
    struct payload data = payload_of(256 << 10, PLAIN, 0);
    for (int i = 0; sender && i < BURST; i++)
        MPI_Isend(BUFFER(data), peer, 0, pair, &sends[i]);
    wait_outside_mpi();
    assert_some_stay_pending(BURST, sends, 0.6);
    for (int i = 0; i < BURST; i++)
        if (sender)
            MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        else
            MPI_Recv(BUFFER(data), peer, 0, pair, MPI_STATUS_IGNORE);
    payload_free(&data);
}
END_TEST

/* The receiver awaits a last message, and in every second run tests for it between the others. */
START_TEST(short_sends_wait_for_a_slow_receiver)
{
    const int bytes = _i < 2 ? 8000 : 16000, count = 2 * FLOOD_BYTES / bytes, slow = 60;
    struct payload data = payload_of(bytes, PLAIN, 0);
    if (sender) {
        for (int i = 0; i < count; i++)
            MPI_Send(BUFFER(data), peer, 0, pair);
        outside_signal(world_peer);
        send_tagged(8, 1, pair);
    } else {
        struct transfer last = irecv_tagged(8, 1, pair);
        for (int i = 0; i < count; i++) {
            MPI_Recv(BUFFER(data), peer, 0, pair, MPI_STATUS_IGNORE);
            if (i >= slow)
                continue;
            usleep(10000);
            if (_i % 2 == 1)
                MPI_Request_get_status(last.request, &(int){0}, MPI_STATUS_IGNORE);
            ck_assert_msg(!outside_try_wait(), "the receiver holds the whole flood");
        }
        transfer_finish(&last);
        outside_wait();
    }
    payload_free(&data);
}
END_TEST

START_TEST(a_long_send_that_nobody_waits_for_is_left_alone)
{
    struct transfer send = {0};
    if (sender)
        send = isend_tagged(STANDARD, LARGE, 1, pair);
    assert_some_stay_pending(1, &send.request, 0.4);
    if (sender)
        transfer_finish(&send);
    else
        recv_tagged(LARGE, 1, pair);
}
END_TEST

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
START_TEST(the_buffers_of_communicators_add_up)
{
    const int bytes = 45 << 20, room = bytes + MPI_BSEND_OVERHEAD;
    MPI_Comm comms[3];
    char *data = test_alloc(bytes), *attached;
    for (int i = 0; i < 3; i++) {
        MPI_Comm_dup(pair, &comms[i]);
        MPI_Comm_attach_buffer(comms[i], test_alloc(room), room);
        if (sender)
            MPI_Bsend(data, bytes, MPI_BYTE, peer, 0, comms[i]);
    }
    MPI_Barrier(pair);
    for (int i = 0; i < 3; i++) {
        MPI_Comm_detach_buffer(comms[i], &attached, &(int){0});
        free(attached);
        if (!sender)
            MPI_Recv(data, bytes, MPI_BYTE, peer, 0, comms[i], MPI_STATUS_IGNORE);
        MPI_Comm_free(&comms[i]);
    }
    free(data);
}
END_TEST
#endif

START_TEST(detaching_paces_buffered_sends)
{
    const int bytes = 1 << 20, count = 60;
    if (!sender) {
        usleep(300000);
        outside_signal(world_peer);
    }
    for (int tag = 0; tag < count; tag++) {
        if (!sender) {
            recv_tagged(bytes, tag, pair);
            continue;
        }
        buffer_attach(bytes + MPI_BSEND_OVERHEAD);
        struct transfer send = isend_tagged(BUFFERED, bytes, tag, pair);
        transfer_finish(&send);
        buffer_detach();
    }
    ck_assert_msg(!sender || outside_try_wait(), "all copies were made before any was received");
}
END_TEST

void add_flood_cases(Suite *suite)
{
    TCase *floods = message_case(suite, "floods");
    tcase_add_test(floods, a_burst_of_sends_fills_the_receiver_only_so_far);
    tcase_add_loop_test(floods, a_receiver_that_takes_nothing_stops_holding_its_sender_up, 0, 3);
    tcase_add_test(floods, what_a_host_sends_eagerly_is_buffered_without_limit);
    tcase_add_loop_test(floods, short_sends_wait_for_a_slow_receiver, 0, 4);
    tcase_add_test(floods, a_long_send_is_buffered_while_its_receiver_is_in_the_host);
    tcase_add_test(floods, a_long_send_that_nobody_waits_for_is_left_alone);
    tcase_add_test(floods, detaching_paces_buffered_sends);
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    tcase_add_test(floods, the_buffers_of_communicators_add_up); /* last, as it lifts the pacing */
#endif
}
