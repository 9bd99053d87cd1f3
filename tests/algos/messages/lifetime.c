/* Communicators, datatypes and requests that are freed while a message still needs them. */
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

/* Makes and uses new objects, which may get the handles and the memory of freed ones. */
static void reuse_handles(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(pair, &comm);
    struct payload data = payload_of(50, BACKWARDS, 9), room = payload_room(50, SPACED);
    MPI_Sendrecv(BUFFER(data), peer, 1, BUFFER(room), peer, 1, comm, MPI_STATUS_IGNORE);
    payload_consume(&room, 50, 9);
    payload_free(&data);
    MPI_Comm_free(&comm);
}

static MPI_Request start(enum form form, const struct payload *payload, MPI_Comm comm)
{
    MPI_Request request;
    if (sender)
        send_start((struct way){.form = form}, payload, peer, 1, comm, &request);
    else
        recv_start((struct way){.form = form}, payload, MPI_ANY_SOURCE, 1, comm, &request, NULL);
    return request;
}

static struct payload own_side(int bytes, enum placing placing)
{
    return sender ? payload_of(bytes, placing, 1) : payload_room(bytes, placing);
}

START_TEST(a_pending_call_outlives_its_communicator_and_datatype)
{
    for (int first = 0; first < 2; first++) {
        struct payload payload = own_side(sizes[_i], ROWS);
        MPI_Request request;
        MPI_Status status;
        MPI_Comm comm;
        MPI_Comm_dup(pair, &comm);
        if (me != first)
            reuse_handles();
        request = start(NONBLOCKING, &payload, comm);
        MPI_Type_free(&payload.type);
        MPI_Comm_free(&comm);
        if (me == first)
            reuse_handles();
        MPI_Wait(&request, &status);
        if (!sender)
            status_check(&status, peer, 1, sizes[_i]);
        payload_consume(&payload, sizes[_i], 1);
    }
}
END_TEST

START_TEST(a_persistent_request_outlives_its_communicator_and_datatype)
{
    struct payload payload = own_side(sizes[_i], ROWS);
    MPI_Comm comm;
    MPI_Comm_dup(pair, &comm);
    MPI_Request request = start(PERSISTENT, &payload, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&payload.type);
    MPI_Comm_free(&comm);
    for (int seed = 2; seed < 4; seed++) {
        reuse_handles();
        if (sender)
            payload_fill(&payload, seed);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        payload_check(&payload, sizes[_i], seed);
    }
    MPI_Request_free(&request);
    payload_free(&payload);
}
END_TEST

/* One rank frees its request, and the other is late. */
START_TEST(disconnecting_completes_freed_requests)
{
    if (host_fails(EVERY_HOST, "may return before they are complete"))
        return;
    struct payload payload = own_side(LARGE, PLAIN);
    MPI_Comm comm;
    MPI_Comm_dup(pair, &comm);
    if (me != _i)
        usleep(20000);
    MPI_Request request = start(NONBLOCKING, &payload, comm);
    if (me == _i)
        MPI_Request_free(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&comm);
    payload_check(&payload, LARGE, 1);
    payload_fill(&payload, 2);
    MPI_Barrier(pair);
    payload_free(&payload);
}
END_TEST

START_TEST(a_matched_message_outlives_its_communicator)
{
    struct payload room = payload_room(sizes[_i], PLAIN);
    MPI_Message message;
    MPI_Status status;
    MPI_Comm comm;
    MPI_Comm_dup(pair, &comm);
    struct transfer send = isend_tagged(STANDARD, sizes[_i], 1, comm);
    MPI_Mprobe(peer, 1, comm, &message, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    reuse_handles();
    MPI_Mrecv(BUFFER(room), &message, &status);
    status_check(&status, peer, 1, sizes[_i]);
    payload_consume(&room, sizes[_i], 1);
    transfer_finish(&send);
}
END_TEST

START_TEST(a_freed_send_is_delivered)
{
    for (int i = 0; i < 4; i++) {
        struct way way = {.form = i % 2 ? PERSISTENT : NONBLOCKING, .mode = i / 2};
        struct payload data = payload_of(sizes[_i], i % 3 ? PLAIN : ROWS, i);
        MPI_Request request;
        send_start(way, &data, peer, i, pair, &request);
        MPI_Request_free(&request);
        ck_assert(request == MPI_REQUEST_NULL);
        reuse_handles();
        recv_tagged(sizes[_i], i, pair);
        assert_nothing_left(pair);
        payload_free(&data);
    }
}
END_TEST

START_TEST(a_freed_receive_still_takes_its_message)
{
    for (enum form form = NONBLOCKING; form < FORMS; form++) {
        struct payload room = payload_room(sizes[_i], PLAIN);
        MPI_Request request;
        recv_start((struct way){.form = form}, &room, peer, 1, pair, &request, NULL);
        MPI_Request_free(&request);
        reuse_handles();
        send_tagged(sizes[_i], 1, pair);
        assert_nothing_left(pair);
        for (int found; !payload_holds(&room, sizes[_i], 1);)
            MPI_Iprobe(peer, 1, pair, &found, MPI_STATUS_IGNORE);
        MPI_Barrier(pair);
        payload_free(&room);
    }
}
END_TEST

/* The message is abandoned before, or after, its receiver has freed the communicator. */
START_TEST(an_unreceived_message_dies_with_its_communicator)
{
    if (host_fails(EVERY_HOST, "hands it to a later communicator"))
        return;
    for (int turn = 0; turn < 100; turn++) {
        MPI_Comm comm;
        MPI_Comm_dup(pair, &comm);
        assert_nothing_left(comm);
        if (sender && turn % 2)
            MPI_Barrier(pair);
        if (sender)
            send_tagged(sizes[turn / 2 % 2], 1, comm);
        else if (turn % 2 == 0)
            MPI_Probe(peer, 1, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
        if (!sender && turn % 2)
            MPI_Barrier(pair);
    }
}
END_TEST

START_TEST(a_new_communicator_carries_messages_at_once)
{
    for (int turn = 0; turn < 200; turn++) {
        MPI_Comm comm;
        MPI_Comm_dup(pair, &comm);
        if (turn / 10 % 2 == me)
            send_tagged(8, turn, comm);
        else
            recv_tagged(8, turn, comm);
        MPI_Comm_free(&comm);
    }
}
END_TEST

void add_lifetime_cases(Suite *suite)
{
    TCase *lifetime = message_case(suite, "lifetime");
    tcase_add_loop_test(lifetime, a_pending_call_outlives_its_communicator_and_datatype, 0, SIZES);
    tcase_add_loop_test(lifetime, a_persistent_request_outlives_its_communicator_and_datatype, 0,
                        SIZES);
    tcase_add_loop_test(lifetime, a_matched_message_outlives_its_communicator, 0, SIZES);
    tcase_add_loop_test(lifetime, a_freed_send_is_delivered, 0, SIZES);
    tcase_add_loop_test(lifetime, a_freed_receive_still_takes_its_message, 0, SIZES);
    tcase_add_test(lifetime, an_unreceived_message_dies_with_its_communicator);
    tcase_add_test(lifetime, a_new_communicator_carries_messages_at_once);
    tcase_add_loop_test(lifetime, disconnecting_completes_freed_requests, 0, 2);
}
