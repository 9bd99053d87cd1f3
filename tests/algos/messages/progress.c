/* A rank starts a message and then blocks in something else, which its peer joins only once the
 * message is through. */
#include <unistd.h>

#include "tests/algos/messages/semantics.h"

enum place {
    IN_COMM_SPLIT,
    IN_WIN_FENCE,
    IN_HOST_COLLECTIVE,
    IN_HOST_RECV,
    IN_HOST_WAIT,
    IN_HOST_POLLS,
    IN_BARRIER,
    OUTSIDE,
    PLACES
};

static MPI_Comm hosts;
static MPI_Win window;

/* Returns on the rank that stays only after the other has called it too. */
static void meet(enum place place, bool stays)
{
    MPI_Comm made;
    MPI_Request request;
    int values[4] = {0}, ones[2] = {1, 1}, offsets[2] = {0, sizeof(int)};
    MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    switch (place) {
    case IN_COMM_SPLIT:
        MPI_Comm_split(pair, 0, 0, &made);
        MPI_Comm_free(&made);
        break;
    case IN_WIN_FENCE:
        MPI_Put(&me, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        break;
    case IN_HOST_COLLECTIVE:
        PMPI_Alltoallw(values, ones, offsets, types, values + 2, ones, offsets, types, hosts);
        break;
    case IN_HOST_RECV:
        (stays ? recv_tagged : send_tagged)(8, 1, hosts);
        break;
    case IN_HOST_WAIT:
    case IN_HOST_POLLS:
        MPI_Ibarrier(hosts, &request);
        complete(place == IN_HOST_WAIT ? WAIT : TEST, 1, &request, MPI_STATUSES_IGNORE);
        break;
    case IN_BARRIER:
        MPI_Barrier(pair);
        break;
    default:
        stays ? outside_wait() : outside_signal(world_peer);
    }
}

struct load {
    int count, bytes;
    enum mode mode;
    enum placing placing;
};

/* Each needs both ranks to act: an acknowledgement, a rendezvous, a pipeline, or a full ring. */
static const struct load loads[] = {
    {1, 8, SYNCHRONOUS, PLAIN}, {1, LARGE, STANDARD, PLAIN},  {1, 3 * LARGE, STANDARD, ROWS},
    {1, LARGE, BUFFERED, ROWS}, {600, 2000, STANDARD, PLAIN},
};

static void carry(struct load load, enum place place, bool stays)
{
    static struct payload payloads[600];
    static MPI_Request requests[600];
    struct way way = {.form = NONBLOCKING, .mode = load.mode};
    for (int i = 0; i < load.count; i++)
        payloads[i] = sender ? payload_of(load.bytes, load.placing, i)
                             : payload_room(load.bytes, load.placing);
    if (!stays)
        usleep(2000);
    for (int i = 0; i < load.count; i++)
        if (sender)
            send_start(way, &payloads[i], peer, 1, pair, &requests[i]);
        else
            recv_start(way, &payloads[i], peer, 1, pair, &requests[i], NULL);
    if (stays)
        meet(place, true);
    complete(WAITALL, load.count, requests, MPI_STATUSES_IGNORE);
    if (!stays)
        meet(place, false);
    for (int i = 0; i < load.count; i++)
        payload_consume(&payloads[i], load.bytes, i);
}

START_TEST(a_message_advances_while_its_rank_is_elsewhere)
{
    void *exposed;
    if (_i == OUTSIDE && host_fails(EVERY_HOST, "advances only inside its calls"))
        return;
    hosts = host_pair();
    buffer_attach(2 * (LARGE + MPI_BSEND_OVERHEAD));
    if (_i == IN_WIN_FENCE) {
        /* In turns: Open MPI 4 can fail when two halves of a split make their windows at once. */
        for (int turn = 0; turn < test_size / 2; turn++) {
            if (turn == test_rank / 2)
                MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, pair, &exposed, &window);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Win_fence(0, window);
    }
    for (size_t load = 0; load < PGS_COUNT_OF(loads); load++)
        for (int staying = 0; staying < 2; staying++) {
            test_context("load %zu, with rank %d in place %d", load, staying, _i);
            carry(loads[load], _i, me == staying);
        }
    if (_i == IN_WIN_FENCE)
        MPI_Win_free(&window);
    buffer_detach();
    MPI_Comm_free(&hosts);
}
END_TEST

/* More than a ring holds, in pieces or in whole messages. One rank waits outside MPI. */
START_TEST(a_few_tests_with_work_between_them_wake_the_peer)
{
    static struct transfer transfers[400];
    const int count = _i / 2 ? 400 : 4, bytes = _i / 2 ? 2000 : 200000, most_tests = 60;
    const bool tests = me == _i % 2;
    if (host_fails(EVERY_HOST, "advances only inside its calls"))
        return;
    if (tests)
        outside_wait();
    for (int i = 0; i < count; i++)
        transfers[i] =
            sender ? isend_tagged(STANDARD, bytes, i, pair) : irecv_tagged(bytes, i, pair);
    if (tests) {
        for (int made = 0, done = false; !done; made++, usleep(10000)) {
            ck_assert_int_lt(made, most_tests);
            MPI_Request_get_status(transfers[count - 1].request, &done, MPI_STATUS_IGNORE);
        }
    }
    outside_signal(world_peer);
    if (!tests)
        outside_wait();
    for (int i = 0; i < count; i++)
        transfer_finish(&transfers[i]);
}
END_TEST

START_TEST(the_hosts_messages_advance_while_a_rank_waits_for_pgshims)
{
    hosts = host_pair();
    struct payload payload = sender ? payload_of(LARGE, ROWS, 1) : payload_room(LARGE, ROWS);
    if (sender) {
        MPI_Request request, answer;
        MPI_Isend(BUFFER(payload), peer, 1, hosts, &request);
        if (_i == COMPLETIONS) {
            recv_tagged(0, 2, pair);
        } else {
            MPI_Irecv(NULL, 0, MPI_BYTE, peer, 2, pair, &answer);
            complete(_i, 1, &answer, MPI_STATUSES_IGNORE);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(BUFFER(payload), peer, 1, hosts, MPI_STATUS_IGNORE);
        send_tagged(0, 2, pair);
    }
    payload_consume(&payload, LARGE, 1);
    MPI_Comm_free(&hosts);
}
END_TEST

/* The first round may still share the host's turns as a tight loop before it did. */
START_TEST(probes_with_work_between_them_advance_the_hosts_messages)
{
    const int rounds = 6, most_probes = 200;
    hosts = host_pair();
    for (int round = 0, made = 0; round < rounds; round++) {
        if (sender) {
            recv_tagged(0, 0, pair);
            MPI_Ssend(NULL, 0, MPI_BYTE, peer, 1, hosts);
            send_tagged(0, 2, pair);
            continue;
        }
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_BYTE, peer, 1, hosts, &request);
        send_tagged(0, 0, pair);
        for (int found = false; !found; made++, usleep(5000)) {
            ck_assert_int_lt(made, most_probes);
            MPI_Iprobe(peer, 2, pair, &found, MPI_STATUS_IGNORE);
        }
        recv_tagged(0, 2, pair);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&hosts);
}
END_TEST

/* The receiver is always the last to come, so it never waits. */
START_TEST(collectives_with_work_between_them_advance_the_hosts_messages)
{
    const int rounds = 6, most_steps = 400;
    hosts = host_pair();
    for (int round = 0, steps = 0; round < rounds; round++) {
        MPI_Request request;
        if (!sender)
            MPI_Irecv(NULL, 0, MPI_BYTE, peer, 1, hosts, &request);
        (sender ? recv_tagged : send_tagged)(0, 0, pair);
        if (sender)
            MPI_Issend(NULL, 0, MPI_BYTE, peer, 1, hosts, &request);
        for (int done = false; !done; steps++) {
            ck_assert_int_lt(steps, most_steps);
            if (sender)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            else
                usleep(2000);
            MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, pair);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&hosts);
}
END_TEST

/* Long enough for the waiting rank to fall asleep. */
START_TEST(a_late_message_wakes_its_receiver)
{
    if (sender)
        usleep(15000);
    (sender ? send_tagged : recv_tagged)(sizes[_i], 1, pair);
    if (sender)
        usleep(15000);
    struct transfer back =
        sender ? irecv_tagged(sizes[_i], 2, pair) : isend_tagged(SYNCHRONOUS, sizes[_i], 2, pair);
    transfer_finish(&back);
}
END_TEST

void add_progress_cases(Suite *suite)
{
    TCase *progress = message_case(suite, "progress");
    /* First, since every poll looks after the peers once a program has made a window. */
    tcase_add_loop_test(progress, a_few_tests_with_work_between_them_wake_the_peer, 0, 4);
    tcase_add_test(progress, probes_with_work_between_them_advance_the_hosts_messages);
    tcase_add_test(progress, collectives_with_work_between_them_advance_the_hosts_messages);
    tcase_add_loop_test(progress, a_message_advances_while_its_rank_is_elsewhere, 0, PLACES);
    tcase_add_loop_test(progress, the_hosts_messages_advance_while_a_rank_waits_for_pgshims, 0,
                        COMPLETIONS + 1);
    tcase_add_loop_test(progress, a_late_message_wakes_its_receiver, 0, SIZES);
}
