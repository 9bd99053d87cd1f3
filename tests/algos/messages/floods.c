/* Senders that are far ahead of their receivers. They must get on, and memory must stay bounded. */
#include <string.h>
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

/* More than a receiver holds before it makes its senders wait. */
#define FLOOD_BYTES (40 << 20)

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

/* Only a hook tells that the receiver is waiting, and not computing. */
START_TEST(a_long_send_is_buffered_while_its_receiver_is_in_the_host)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    send_ahead(1, LARGE, strstr(version, "Intel") ? wait_in_pgshim : wait_in_the_host);
}
END_TEST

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
    tcase_add_loop_test(floods, a_receiver_that_takes_nothing_stops_holding_its_sender_up, 0, 3);
    tcase_add_test(floods, a_long_send_is_buffered_while_its_receiver_is_in_the_host);
    tcase_add_test(floods, detaching_paces_buffered_sends);
}
