/* Messages to nobody, to the rank itself, and without data. */
#include "tests/algos/messages/semantics.h"

START_TEST(proc_null_completes_at_once)
{
    struct payload data = payload_of(LARGE, PLAIN, 1), room = payload_room(8, PLAIN);
    allow_other_paths();
    for (int i = 0; i < FORMS * MODES * WIDTHS; i++) {
        struct way way = {i % FORMS, i / FORMS % MODES, i >= FORMS * MODES};
        MPI_Status status = status_unset();
        MPI_Request request;
        test_context("form %d, mode %d", way.form, way.mode);
        send_start(way, &data, MPI_PROC_NULL, 1, pair, &request);
        request_finish(&request, MPI_STATUS_IGNORE);
        recv_start(way, &room, MPI_PROC_NULL, 1, pair, &request, &status);
        request_finish(&request, &status);
        if (way.form == BLOCKING || !host_fails(MPICH_HOST, "botches a status of MPI_PROC_NULL"))
            status_check(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    }
    payload_free(&data);
    payload_consume(&room, 0, 0);
    assert_nothing_left(pair);
}
END_TEST

START_TEST(a_probe_of_proc_null_finds_an_empty_message)
{
    struct payload room = payload_room(8, PLAIN);
    allow_other_paths();
    for (int i = 0; i < 2 * PROBES; i++) {
        MPI_Status status = status_unset();
        MPI_Message message = probe_until_found(i / 2, MPI_PROC_NULL, 1, pair, &status);
        status_check(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        if (message == MPI_MESSAGE_NULL)
            continue;
        ck_assert(message == MPI_MESSAGE_NO_PROC);
        status = status_unset();
        matched_recv((struct way){.form = i % 2}, &room, &message, &status);
        status_check(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    }
    payload_consume(&room, 0, 0);
    assert_nothing_left(pair);
}
END_TEST

START_TEST(requests_for_proc_null_mix_with_others)
{
    int got[2] = {-1, -1};
    MPI_Request requests[4];
    allow_other_paths();
    MPI_Irecv(&got[0], 1, MPI_INT, MPI_PROC_NULL, 1, pair, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, peer, 1, pair, &requests[1]);
    MPI_Isend(&me, 1, MPI_INT, MPI_PROC_NULL, 1, pair, &requests[2]);
    MPI_Isend(&me, 1, MPI_INT, peer, 1, pair, &requests[3]);
    complete(_i, 4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 4; i++)
        ck_assert(requests[i] == MPI_REQUEST_NULL);
    ck_assert(got[0] == -1 && got[1] == peer);
}
END_TEST

static void send_to_self(struct way way, int bytes, bool posted_first, int tag)
{
    struct payload data = payload_of(bytes, tag % 3 ? PLAIN : ROWS, tag),
                   room = payload_room(bytes + 1, tag % 5 ? PLAIN : BACKWARDS);
    MPI_Status status;
    MPI_Request send, recv;
    if (posted_first)
        MPI_Irecv(BUFFER(room), tag % 2 ? me : MPI_ANY_SOURCE, tag, pair, &recv);
    send_start(way, &data, me, tag, pair, &send);
    if (!posted_first) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &status);
        status_check(&status, me, tag, bytes);
        if (way.mode == SYNCHRONOUS)
            assert_pending(&send);
        MPI_Irecv(BUFFER(room), me, MPI_ANY_TAG, pair, &recv);
    }
    request_finish(&send, MPI_STATUS_IGNORE);
    payload_free(&data);
    request_finish(&recv, &status);
    status_check(&status, me, tag, bytes);
    payload_consume(&room, bytes, tag);
}

START_TEST(a_rank_sends_to_itself)
{
    int tag = 0;
    buffer_attach(2 * (LARGE + MPI_BSEND_OVERHEAD));
    for (enum form form = 0; form < FORMS; form++)
        for (int i = 0; i < SIZES; i++) {
            struct way way = {.form = form, .mode = _i};
            test_context("mode %d, form %d, %d bytes", _i, form, sizes[i]);
            send_to_self(way, sizes[i], true, tag++);
            if (_i == BUFFERED || (_i != READY && form != BLOCKING))
                send_to_self(way, sizes[i], false, tag++);
        }
    buffer_detach();
}
END_TEST

START_TEST(an_empty_message_needs_no_buffer)
{
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    struct payload nothings[] = {{.base = NULL, .count = 0, .type = MPI_INT},
                                 {.base = MPI_BOTTOM, .count = 0, .type = empty},
                                 {.base = &empty, .count = 5, .type = empty},
                                 payload_room(8, EVERY_OTHER)};
    for (int i = 0; i < 3 * 4; i++) {
        MPI_Status status = status_unset();
        MPI_Request request;
        test_context("nothing %d to nothing %d", i % 3, i / 3);
        send_start((struct way){.form = NONBLOCKING, _i}, &nothings[i % 3], peer, i, pair,
                   &request);
        MPI_Recv(BUFFER(nothings[i / 3]), peer, MPI_ANY_TAG, pair, &status);
        status_check(&status, peer, i, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    payload_consume(&nothings[3], 0, 0);
    MPI_Type_free(&empty);
}
END_TEST

void add_edge_cases(Suite *suite)
{
    TCase *edges = message_case(suite, "edges");
    tcase_add_test(edges, proc_null_completes_at_once);
    tcase_add_test(edges, a_probe_of_proc_null_finds_an_empty_message);
    tcase_add_loop_test(edges, requests_for_proc_null_mix_with_others, 0, COMPLETIONS);
    tcase_add_loop_test(edges, a_rank_sends_to_itself, 0, MODES);
    tcase_add_loop_test(edges, an_empty_message_needs_no_buffer, STANDARD, BUFFERED);
}
