/* The send modes, in their blocking, nonblocking and persistent forms. */
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

static void send_one(struct way way, int bytes, int tag, bool posted_first)
{
    struct payload data = payload_of(bytes, PLAIN, tag);
    MPI_Request request;
    if (way.mode == BUFFERED)
        buffer_attach(bytes + MPI_BSEND_OVERHEAD);
    if (posted_first)
        MPI_Barrier(pair);
    send_start(way, &data, peer, tag, pair, &request);
    request_finish(&request, MPI_STATUS_IGNORE);
    payload_consume(&data, bytes, tag);
    if (way.mode == BUFFERED)
        buffer_detach();
}

static void recv_one(struct way way, int bytes, int tag, bool posted_first)
{
    struct payload room = payload_room(bytes + tag % 3, PLAIN);
    MPI_Status status = status_unset();
    MPI_Request request;
    if (!posted_first)
        MPI_Probe(peer, tag, pair, MPI_STATUS_IGNORE);
    recv_start(way, &room, peer, tag, pair, &request, &status);
    if (posted_first)
        MPI_Barrier(pair);
    request_finish(&request, &status);
    status_check(&status, peer, tag, bytes);
    ck_assert_msg(status.MPI_ERROR == status_unset().MPI_ERROR,
                  "a call with one status wrote its MPI_ERROR");
    payload_consume(&room, bytes, tag);
}

START_TEST(every_send_meets_every_receive)
{
    int turn = 0;
    for (enum form form = 0; form < FORMS; form++)
        for (int posted_first = _i == READY; posted_first <= 1; posted_first++)
            for (int size = 0; size < EDGE_SIZES; size++, turn++) {
                struct way send = {form, _i, turn / 2 % 2};
                struct way recv = {posted_first ? 1 + turn % 2 : turn % FORMS, 0, turn / 3 % 2};
                test_context("mode %d, form %d to form %d, %d bytes, posted first: %d", _i, form,
                             recv.form, edge_sizes[size], posted_first);
                if (sender)
                    send_one(send, edge_sizes[size], turn, posted_first);
                else
                    recv_one(recv, edge_sizes[size], turn, posted_first);
            }
}
END_TEST

START_TEST(a_synchronous_send_is_pending_until_its_receive)
{
    int bytes = _i < SIZES ? sizes[_i] : 0;
    for (enum form form = NONBLOCKING; form < FORMS; form++) {
        if (sender) {
            struct payload data = payload_of(bytes, PLAIN, 1);
            MPI_Request request;
            send_start((struct way){.form = form, SYNCHRONOUS}, &data, peer, 1, pair, &request);
            MPI_Barrier(pair);
            assert_pending(&request);
            MPI_Barrier(pair);
            request_finish(&request, MPI_STATUS_IGNORE);
            payload_free(&data);
        } else {
            /* Not even a matched probe starts the receive. */
            MPI_Message message = probe_until_found(form == PERSISTENT ? MPROBE : PROBE, peer, 1,
                                                    pair, MPI_STATUS_IGNORE);
            struct payload room = payload_room(bytes, PLAIN);
            MPI_Barrier(pair);
            MPI_Barrier(pair);
            if (message != MPI_MESSAGE_NULL)
                MPI_Mrecv(BUFFER(room), &message, MPI_STATUS_IGNORE);
            else
                MPI_Recv(BUFFER(room), peer, 1, pair, MPI_STATUS_IGNORE);
            payload_consume(&room, bytes, 1);
        }
    }
}
END_TEST

START_TEST(ssend_returns_only_after_the_receive_began)
{
    if (sender) {
        struct payload data = payload_of(sizes[_i], PLAIN, 1);
        MPI_Ssend(BUFFER(data), peer, 1, pair);
        ck_assert_msg(outside_try_wait(), "MPI_Ssend returned before the receive");
        payload_free(&data);
    } else {
        MPI_Probe(peer, 1, pair, MPI_STATUS_IGNORE);
        usleep(3000);
        outside_signal(world_peer);
        recv_tagged(sizes[_i], 1, pair);
    }
}
END_TEST

START_TEST(synchronous_sends_complete_in_the_order_of_their_receives)
{
    struct transfer sends[SIZES];
    for (int i = 0; sender && i < SIZES; i++)
        sends[i] = isend_tagged(SYNCHRONOUS, sizes[(i + _i) % SIZES], i, pair);
    for (int i = SIZES - 1; i >= 0; i--) {
        if (sender)
            transfer_finish(&sends[i]);
        else
            recv_tagged(sizes[(i + _i) % SIZES], i, pair);
        for (int earlier = 0; sender && earlier < i; earlier++)
            assert_pending(&sends[earlier].request);
        MPI_Barrier(pair);
    }
}
END_TEST

START_TEST(buffered_sends_complete_without_a_receive)
{
    int slack = host_fails(MPICH_HOST, "pads buffered messages beyond MPI_BSEND_OVERHEAD") ? 64 : 0;
    buffer_attach(FORMS * (LARGE + MPI_BSEND_OVERHEAD + slack));
    for (enum form form = 0; form < FORMS; form++) {
        struct payload data = payload_of(LARGE, form == NONBLOCKING ? ROWS : PLAIN, form);
        MPI_Request request;
        send_start((struct way){.form = form, BUFFERED}, &data, peer, form, pair, &request);
        request_finish(&request, MPI_STATUS_IGNORE);
        payload_free(&data);
    }
    MPI_Barrier(pair);
    if (sender)
        buffer_detach();
    for (int tag = FORMS - 1; tag >= 0; tag--)
        recv_tagged(LARGE, tag, pair);
    if (!sender)
        buffer_detach();
}
END_TEST

START_TEST(the_attached_buffer_is_used_again)
{
    buffer_attach(2 * (sizes[_i] + MPI_BSEND_OVERHEAD));
    for (int tag = 0; tag < 10; tag++) {
        struct transfer send = isend_tagged(BUFFERED, sizes[_i], tag, pair);
        transfer_finish(&send);
        recv_tagged(sizes[_i], tag, pair);
        assert_nothing_left(pair);
    }
    buffer_detach();
}
END_TEST

START_TEST(persistent_requests_read_their_buffers_at_each_start)
{
    int bytes = sizes[_i];
    struct payload data = payload_room(bytes, PLAIN), room = payload_room(bytes, ROWS);
    MPI_Request requests[2];
    MPI_Recv_init(BUFFER(room), MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &requests[0]);
    for (int tag = 0; tag < 3; tag++) {
        if (tag == 1)
            MPI_Ssend_init(BUFFER(data), peer, tag, pair, &requests[1]);
        else
            MPI_Send_init(BUFFER(data), peer, tag, pair, &requests[1]);
        for (int turn = 0; turn < 4; turn++) {
            MPI_Status statuses[2];
            MPI_Request before[2] = {requests[0], requests[1]};
            payload_fill(&data, 10 * tag + turn);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, statuses);
            ck_assert(requests[0] == before[0] && requests[1] == before[1]);
            status_check(&statuses[0], peer, tag, bytes);
            payload_check(&room, bytes, 10 * tag + turn);
        }
        MPI_Request_free(&requests[1]);
    }
    MPI_Request_free(&requests[0]);
    payload_free(&data);
    payload_free(&room);
}
END_TEST

START_TEST(a_persistent_request_does_nothing_before_its_start)
{
    int never = 7;
    MPI_Request requests[2];
    MPI_Send_init(&never, 1, MPI_INT, peer, 1, pair, &requests[0]);
    MPI_Recv_init(&never, 1, MPI_INT, peer, MPI_ANY_TAG, pair, &requests[1]);
    assert_nothing_left(pair);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    ck_assert_int_eq(never, 7);
}
END_TEST

void add_mode_cases(Suite *suite)
{
    TCase *modes = message_case(suite, "modes");
    tcase_add_loop_test(modes, every_send_meets_every_receive, 0, MODES);
    tcase_add_loop_test(modes, a_synchronous_send_is_pending_until_its_receive, 0, SIZES + 1);
    tcase_add_loop_test(modes, ssend_returns_only_after_the_receive_began, 0, SIZES);
    tcase_add_loop_test(modes, synchronous_sends_complete_in_the_order_of_their_receives, 0, 2);
    tcase_add_test(modes, buffered_sends_complete_without_a_receive);
    tcase_add_loop_test(modes, the_attached_buffer_is_used_again, 0, SIZES);
    tcase_add_loop_test(modes, persistent_requests_read_their_buffers_at_each_start, 0, SIZES);
    tcase_add_test(modes, a_persistent_request_does_nothing_before_its_start);
}
