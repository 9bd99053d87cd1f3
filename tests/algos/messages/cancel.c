/* MPI_Cancel: either the cancellation succeeds or the message does, never both. */
#include "tests/algos/messages/semantics.h"

static bool was_cancelled(const MPI_Status *status)
{
    int cancelled;
    MPI_Test_cancelled(status, &cancelled);
    return cancelled;
}

static bool cancel(MPI_Request *request, enum completion how)
{
    MPI_Status status = status_unset();
    MPI_Cancel(request);
    complete(how, 1, request, &status);
    return was_cancelled(&status);
}

static bool host_cannot_cancel_sends(void)
{
    return host_fails(EVERY_HOST, "cannot cancel a send");
}

START_TEST(a_cancelled_receive_leaves_the_message_to_the_next)
{
    struct payload room = payload_room(100, _i % 3 ? PLAIN : EVERY_OTHER);
    MPI_Request request;
    struct transfer before = irecv_tagged(8, 2, pair);
    MPI_Irecv(BUFFER(room), _i % 2 ? MPI_ANY_SOURCE : peer, _i / 2 % 2 ? MPI_ANY_TAG : 1, pair,
              &request);
    struct transfer after = irecv_tagged(100, 1, pair);
    ck_assert(cancel(&request, _i));
    ck_assert(request == MPI_REQUEST_NULL);
    MPI_Barrier(pair);
    send_tagged(100, 1, pair);
    send_tagged(8, 2, pair);
    transfer_finish(&after);
    transfer_finish(&before);
    payload_consume(&room, 0, 0);
}
END_TEST

START_TEST(a_matched_receive_is_not_cancelled)
{
    struct transfer recv = irecv_tagged(sizes[_i], 1, pair),
                    send = isend_tagged(SYNCHRONOUS, sizes[_i], 1, pair);
    assert_nothing_left(pair);
    ck_assert(!cancel(&recv.request, WAIT));
    transfer_finish(&recv);
    transfer_finish(&send);
}
END_TEST

START_TEST(a_cancelled_persistent_receive_starts_again)
{
    struct payload room = payload_room(8, PLAIN);
    MPI_Request request;
    MPI_Recv_init(BUFFER(room), peer, MPI_ANY_TAG, pair, &request);
    for (int tag = 0; tag < 3; tag++) {
        MPI_Status status = status_unset();
        MPI_Start(&request);
        ck_assert(cancel(&request, tag == 1 ? TESTALL : WAIT));
        MPI_Start(&request);
        MPI_Barrier(pair);
        send_tagged(8, tag, pair);
        MPI_Wait(&request, &status);
        status_check(&status, peer, tag, 8);
        payload_check(&room, 8, tag);
    }
    MPI_Request_free(&request);
    payload_free(&room);
}
END_TEST

START_TEST(a_receive_that_races_with_its_message_gets_all_or_nothing)
{
    for (int tag = 0; tag < 40; tag++) {
        int bytes = sizes[tag % SIZES];
        MPI_Barrier(pair);
        if (sender) {
            send_tagged(bytes, tag, pair);
            continue;
        }
        struct transfer recv = irecv_tagged(bytes, tag, pair);
        for (int polls = 0, done; polls < tag / SIZES; polls++)
            MPI_Request_get_status(recv.request, &done, MPI_STATUS_IGNORE);
        bool cancelled = cancel(&recv.request, WAIT);
        payload_consume(&recv.payload, cancelled ? 0 : bytes, tag);
        if (cancelled)
            recv_tagged(bytes, tag, pair);
    }
    assert_nothing_left(pair);
}
END_TEST

enum receiver {
    OUTSIDE_MPI,
    IN_A_BARRIER,
    HAS_PROBED,
    RECEIVERS
};

static void cancel_unmatched_send(struct way way, int bytes, enum receiver receiver)
{
    struct payload data = payload_of(bytes, PLAIN, 1);
    MPI_Request request;
    send_start(way, &data, peer, 1, pair, &request);
    if (receiver == HAS_PROBED)
        MPI_Barrier(pair);
    ck_assert(cancel(&request, WAIT));
    request_finish(&request, MPI_STATUS_IGNORE);
    payload_free(&data);
    if (receiver == OUTSIDE_MPI)
        outside_signal(world_peer);
}

START_TEST(an_unmatched_synchronous_send_is_cancelled)
{
    for (int i = 0; i < 2 * SIZES && !host_cannot_cancel_sends(); i++) {
        struct way way = {.form = i % 2 ? PERSISTENT : NONBLOCKING, .mode = SYNCHRONOUS};
        test_context("receiver %d, form %d, %d bytes", _i, way.form, sizes[i / 2]);
        if (sender) {
            cancel_unmatched_send(way, sizes[i / 2], _i);
        } else if (_i == OUTSIDE_MPI) {
            outside_wait();
        } else if (_i == HAS_PROBED) {
            MPI_Probe(peer, 1, pair, MPI_STATUS_IGNORE);
            MPI_Barrier(pair);
        }
        assert_nothing_left(pair);
    }
}
END_TEST

START_TEST(a_send_is_cancelled_after_its_receiver_has_freed_the_communicator)
{
    if (host_cannot_cancel_sends())
        return;
    struct payload data = payload_of(sizes[_i], PLAIN, 1);
    MPI_Request request;
    MPI_Comm comm;
    MPI_Comm_dup(pair, &comm);
    if (sender)
        MPI_Issend(BUFFER(data), peer, 1, comm, &request);
    else
        MPI_Probe(peer, 1, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Barrier(pair);
    ck_assert(!sender || cancel(&request, WAIT));
    MPI_Barrier(pair);
    payload_free(&data);
}
END_TEST

START_TEST(a_matched_send_is_not_cancelled)
{
    if (sender) {
        struct transfer send = isend_tagged(SYNCHRONOUS, sizes[_i], 1, pair);
        MPI_Barrier(pair);
        ck_assert(!cancel(&send.request, WAIT));
        transfer_finish(&send);
    } else {
        MPI_Probe(peer, 1, pair, MPI_STATUS_IGNORE);
        struct transfer recv = irecv_tagged(sizes[_i], 1, pair);
        MPI_Barrier(pair);
        transfer_finish(&recv);
    }
}
END_TEST

#define QUEUED 600

/* More than a ring holds, so that some are cancelled before they have left. */
START_TEST(of_many_sends_exactly_the_uncancelled_arrive)
{
    static struct transfer sends[QUEUED];
    char cancelled[QUEUED] = {0};
    if (host_cannot_cancel_sends())
        return;
    for (int tag = 0; sender && tag < QUEUED; tag++)
        sends[tag] = isend_tagged(_i, tag % 100 == 99 ? LARGE : sizes[tag % 2], tag, pair);
    for (int tag = 0; sender && _i == SYNCHRONOUS && tag < QUEUED; tag += 3) {
        cancelled[tag] = true;
        ck_assert(cancel(&sends[tag].request, WAIT));
    }
    for (int tag = QUEUED - 1; sender && _i == STANDARD && tag >= 0; tag -= 3)
        cancelled[tag] = cancel(&sends[tag].request, WAIT);
    MPI_Bcast(cancelled, QUEUED, MPI_CHAR, 0, pair);
    for (int tag = 0; tag < QUEUED; tag++) {
        if (sender) {
            transfer_finish(&sends[tag]);
        } else if (!cancelled[tag]) {
            MPI_Status status;
            MPI_Probe(peer, MPI_ANY_TAG, pair, &status);
            ck_assert_int_eq(status.MPI_TAG, tag);
            recv_tagged(tag % 100 == 99 ? LARGE : sizes[tag % 2], tag, pair);
        }
    }
    assert_nothing_left(pair);
}
END_TEST

START_TEST(a_send_that_races_with_its_receive_arrives_whole_or_not_at_all)
{
    for (int tag = 0; tag < 40; tag++) {
        int bytes = sizes[tag % SIZES], cancelled = 0;
        struct transfer transfer =
            sender ? isend_tagged(_i, bytes, tag, pair) : irecv_tagged(bytes, tag, pair);
        if (sender) {
            cancelled = cancel(&transfer.request, WAIT);
            transfer_finish(&transfer);
        }
        MPI_Bcast(&cancelled, 1, MPI_INT, 0, pair);
        if (!sender && cancelled) {
            ck_assert(cancel(&transfer.request, WAIT));
            payload_consume(&transfer.payload, 0, 0);
        } else if (!sender) {
            transfer_finish(&transfer);
        }
    }
    assert_nothing_left(pair);
}
END_TEST

void add_cancel_cases(Suite *suite)
{
    TCase *cancels = message_case(suite, "cancel");
    tcase_add_loop_test(cancels, a_cancelled_receive_leaves_the_message_to_the_next, 0,
                        COMPLETIONS);
    tcase_add_loop_test(cancels, a_matched_receive_is_not_cancelled, 0, SIZES);
    tcase_add_test(cancels, a_cancelled_persistent_receive_starts_again);
    tcase_add_test(cancels, a_receive_that_races_with_its_message_gets_all_or_nothing);
    tcase_add_loop_test(cancels, an_unmatched_synchronous_send_is_cancelled, 0, RECEIVERS);
    tcase_add_loop_test(cancels, a_send_is_cancelled_after_its_receiver_has_freed_the_communicator,
                        0, SIZES);
    tcase_add_loop_test(cancels, a_matched_send_is_not_cancelled, 0, SIZES);
    tcase_add_loop_test(cancels, of_many_sends_exactly_the_uncancelled_arrive, STANDARD, BUFFERED);
    tcase_add_loop_test(cancels, a_send_that_races_with_its_receive_arrives_whole_or_not_at_all,
                        STANDARD, BUFFERED);
}
