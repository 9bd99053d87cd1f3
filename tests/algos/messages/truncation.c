/* Messages that are longer than the room for them. */
#include "tests/algos/messages/semantics.h"

static void record_all_errors(void)
{
    record_errors(pair);
    record_errors(MPI_COMM_WORLD);
    record_errors(MPI_COMM_SELF);
}

static void assert_raised(int code, int class)
{
    struct recorded seen = take_recorded();
    ck_assert_int_eq(class_of(code), class);
    ck_assert_int_eq(seen.calls, 1);
    /* With MPI_ERR_IN_STATUS, the standard gives the handler the code that is in the status. */
    ck_assert(seen.class == class || seen.class == MPI_ERR_TRUNCATE);
    ck_assert_msg(seen.comm == pair || host_fails(MPICH_HOST, "raises errors on MPI_COMM_WORLD"),
                  "the error went to the handler of another communicator");
}

static bool host_overruns(int bytes)
{
    return bytes > 3000 && host_fails(OPEN_MPI_HOST, "writes past the end of a short buffer");
}

enum reception {
    UNEXPECTED,
    POSTED,
    POSTED_PERSISTENT,
    MATCHED,
    MATCHED_NONBLOCKING,
    EXCHANGED,
    RECEPTIONS
};

/* Meets the sender in one barrier. */
static int receive(enum reception how, const struct payload *room, MPI_Status *status)
{
    if (how == POSTED || how == POSTED_PERSISTENT) {
        MPI_Request request;
        struct way way = {.form = how == POSTED ? NONBLOCKING : PERSISTENT};
        ck_assert_int_eq(recv_start(way, room, peer, 1, pair, &request, NULL), MPI_SUCCESS);
        MPI_Barrier(pair);
        return request_finish(&request, status);
    }
    MPI_Barrier(pair);
    if (how == EXCHANGED)
        return MPI_Sendrecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, BUFFER(*room), peer, 1, pair,
                            status);
    MPI_Message message =
        probe_until_found(how == UNEXPECTED ? PROBE : MPROBE, peer, 1, pair, MPI_STATUS_IGNORE);
    if (how == UNEXPECTED)
        return MPI_Recv(BUFFER(*room), peer, 1, pair, status);
    return matched_recv((struct way){.form = how - MATCHED}, room, &message, status);
}

static void truncate_one(enum reception how, int bytes, int room_bytes, int turn)
{
    if (sender) {
        struct payload data = payload_of(bytes, turn % 5 ? PLAIN : ROWS, 1);
        MPI_Barrier(pair);
        int code = (turn % 2 ? MPI_Ssend : MPI_Send)(BUFFER(data), peer, 1, pair);
        ck_assert_int_eq(code, MPI_SUCCESS);
        payload_free(&data);
        send_tagged(bytes - 1, 1, pair);
        return;
    }
    struct payload room = payload_room(room_bytes, turn % 4 ? PLAIN : EVERY_OTHER);
    MPI_Status status = status_unset();
    assert_raised(receive(how, &room, &status), MPI_ERR_TRUNCATE);
    ck_assert(status.MPI_SOURCE == peer && status.MPI_TAG == 1);
    recv_tagged(bytes - 1, 1, pair);
    payload_check_bounds(&room);
    payload_free(&room);
}

START_TEST(a_long_message_fails_its_receive_and_nothing_else)
{
    static const int lengths[] = {8, 49, 3000, 8193, 100000, 262145, LARGE};
    int turn = _i;
    record_all_errors();
    if (_i == EXCHANGED)
        allow_other_paths();
    for (size_t i = 0; i < PGS_COUNT_OF(lengths) && !host_overruns(lengths[i]); i++) {
        int rooms[] = {0, lengths[i] / 3, lengths[i] - 1};
        for (size_t room = 0; room < PGS_COUNT_OF(rooms); room++) {
            test_context("reception %d of %d bytes in %d", _i, lengths[i], rooms[room]);
            truncate_one(_i, lengths[i], rooms[room], turn++);
        }
    }
}
END_TEST

START_TEST(a_message_to_the_rank_itself_is_truncated_too)
{
    struct payload data = payload_of(sizes[_i], PLAIN, 1),
                   room = payload_room(sizes[_i] - 1, PLAIN);
    record_all_errors();
    if (!host_fails(OPEN_MPI_HOST, "misses the truncation of a message to the rank itself"))
        assert_raised(
            MPI_Sendrecv(BUFFER(data), me, 1, BUFFER(room), me, 1, pair, MPI_STATUS_IGNORE),
            MPI_ERR_TRUNCATE);
    payload_check_bounds(&room);
    payload_free(&room);
    payload_free(&data);
}
END_TEST

static bool has_many_statuses(enum completion how)
{
    return how == WAITALL || how == TESTALL || how == WAITSOME || how == TESTSOME;
}

/* The second of three receives is short, and the third is the host's. */
START_TEST(each_completion_call_reports_the_error_in_its_own_way)
{
    static const enum completion ways[] = {WAIT,    TEST,    WAITALL,  TESTALL,
                                           WAITANY, TESTANY, WAITSOME, TESTSOME};
    enum completion how = ways[_i / 2];
    MPI_Comm hosts = host_pair(), comms[3] = {pair, pair, _i % 2 ? hosts : pair};
    struct transfer recvs[3];
    MPI_Request requests[3];
    MPI_Status statuses[3] = {status_unset(), status_unset(), status_unset()};
    record_all_errors();
    for (int i = 0; i < 3; i++) {
        recvs[i] = irecv_tagged(i == 1 ? 8 : 16, i, comms[i]);
        requests[i] = recvs[i].request;
    }
    for (int i = 0; i < 3; i++)
        send_tagged(16, i, comms[i]);
    test_context("completion %d", how);
    int code = complete(how, 3, requests, statuses);
    assert_raised(code, has_many_statuses(how) ? MPI_ERR_IN_STATUS : MPI_ERR_TRUNCATE);
    if (has_many_statuses(how))
        ck_assert_int_eq(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    ck_assert(requests[1] == MPI_REQUEST_NULL);
    for (int i = 0; i < 3; i += 2) {
        bool pending = requests[i] != MPI_REQUEST_NULL;
        if (how == WAITALL || how == TESTALL)
            ck_assert_int_eq(statuses[i].MPI_ERROR, pending ? MPI_ERR_PENDING : MPI_SUCCESS);
        recvs[i].request = requests[i];
        transfer_finish(&recvs[i]);
    }
    payload_check_bounds(&recvs[1].payload);
    payload_free(&recvs[1].payload);
    MPI_Comm_free(&hosts);
}
END_TEST

START_TEST(an_error_of_the_host_shows_in_a_mixed_array)
{
    record_all_errors();
    MPI_Comm hosts = host_pair();
    struct transfer ours = irecv_tagged(16, 0, pair), theirs = irecv_tagged(8, 1, hosts);
    MPI_Request requests[2] = {ours.request, theirs.request};
    MPI_Status statuses[2] = {status_unset(), status_unset()};
    send_tagged(16, 0, pair);
    send_tagged(16, 1, hosts);
    MPI_Waitall(2, requests, statuses);
    ck_assert_int_eq(take_recorded().calls, 1);
    ck_assert_int_eq(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    ours.request = requests[0];
    ck_assert_int_eq(statuses[0].MPI_ERROR,
                     ours.request == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING);
    transfer_finish(&ours);
    payload_free(&theirs.payload);
    MPI_Comm_free(&hosts);
}
END_TEST

START_TEST(waitall_fails_without_statuses_too)
{
    struct transfer recv = irecv_tagged(8, 1, pair);
    record_all_errors();
    send_tagged(16, 1, pair);
    int code = complete(WAITALL, 1, &recv.request, MPI_STATUSES_IGNORE);
    assert_raised(code, MPI_ERR_IN_STATUS);
    payload_free(&recv.payload);
}
END_TEST

START_TEST(a_persistent_receive_works_after_an_error)
{
    struct payload room = payload_room(8, PLAIN);
    MPI_Request request;
    if (host_fails(OPEN_MPI_HOST, "frees a persistent request that fails"))
        return payload_free(&room);
    record_all_errors();
    MPI_Recv_init(BUFFER(room), peer, 1, pair, &request);
    MPI_Start(&request);
    send_tagged(16, 1, pair);
    assert_raised(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Start(&request);
    send_tagged(8, 1, pair);
    ck_assert_int_eq(request_finish(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    payload_consume(&room, 8, 1);
}
END_TEST

START_TEST(an_error_outlives_its_communicator)
{
    MPI_Comm comm;
    if (host_fails(EVERY_HOST, "may end the job at an error on a freed communicator"))
        return assert_nothing_left(pair);
    MPI_Comm_dup(pair, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    struct transfer recv = irecv_tagged(8, 1, comm);
    send_tagged(16, 1, comm);
    MPI_Comm_free(&comm);
    const int code = MPI_Wait(&recv.request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(class_of(code), MPI_ERR_TRUNCATE);
#ifdef OPEN_MPI
    ck_assert_int_eq(code, MPI_ERR_TRUNCATE);
#endif
    payload_free(&recv.payload);
}
END_TEST

#ifndef OPEN_MPI /* which uses the communicator's */
START_TEST(a_matched_receive_may_rely_on_the_worlds_handler)
{
    struct payload room = payload_room(8, PLAIN);
    record_errors(MPI_COMM_WORLD);
    record_errors(MPI_COMM_SELF);
    send_tagged(16, 1, pair);
    ck_assert_int_eq(class_of(receive(MATCHED, &room, MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
    ck_assert_int_eq(take_recorded().calls, 1);
    payload_free(&room);
}
END_TEST
#endif

void add_truncation_cases(Suite *suite)
{
    TCase *truncation = message_case(suite, "truncation");
    tcase_add_loop_test(truncation, a_long_message_fails_its_receive_and_nothing_else, 0,
                        RECEPTIONS);
    tcase_add_loop_test(truncation, a_message_to_the_rank_itself_is_truncated_too, 0, SIZES);
    tcase_add_loop_test(truncation, each_completion_call_reports_the_error_in_its_own_way, 0, 16);
    tcase_add_test(truncation, an_error_of_the_host_shows_in_a_mixed_array);
    tcase_add_test(truncation, waitall_fails_without_statuses_too);
    tcase_add_test(truncation, a_persistent_receive_works_after_an_error);
    tcase_add_test(truncation, an_error_outlives_its_communicator);
#ifndef OPEN_MPI
    tcase_add_test(truncation, a_matched_receive_may_rely_on_the_worlds_handler);
#endif
}
