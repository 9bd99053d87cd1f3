/* Probes, matched probes and matched receives. */
#include "tests/algos/messages/semantics.h"

static void assert_not_found(int from, int tag)
{
    int found = 1;
    MPI_Message message;
    MPI_Iprobe(from, tag, pair, &found, MPI_STATUS_IGNORE);
    ck_assert(!found);
    found = 1;
    MPI_Improbe(from, tag, pair, &found, &message, MPI_STATUS_IGNORE);
    ck_assert(!found);
}

START_TEST(a_probe_describes_the_message_that_is_received_next)
{
    for (int i = 0; sender && i < EDGE_SIZES; i++)
        send_tagged(edge_sizes[i], i, pair);
    for (int i = 0; !sender && i < EDGE_SIZES; i++) {
        MPI_Status status = status_unset();
        MPI_Message message = probe_until_found(_i, i % 2 ? MPI_ANY_SOURCE : peer,
                                                i % 3 ? MPI_ANY_TAG : i, pair, &status);
        status_check(&status, peer, i, edge_sizes[i]);
        if (message == MPI_MESSAGE_NULL) {
            recv_tagged(edge_sizes[i], i, pair);
            continue;
        }
        struct payload room = payload_room(edge_sizes[i] + 1, i % 3 ? PLAIN : ROWS);
        status = status_unset();
        matched_recv((struct way){.form = (i + _i) % 2, .large = i / 2 % 2}, &room, &message,
                     &status);
        status_check(&status, peer, i, edge_sizes[i]);
        payload_consume(&room, edge_sizes[i], i);
    }
}
END_TEST

START_TEST(a_probe_leaves_the_message_in_its_place)
{
    struct transfer first = isend_tagged(STANDARD, sizes[_i], 1, pair),
                    second = isend_tagged(STANDARD, 16, 2, pair);
    for (int turn = 0; turn < 4; turn++) {
        MPI_Status status;
        probe_until_found(turn % 2 ? IPROBE : PROBE, peer, 2, pair, &status);
        status_check(&status, peer, 2, 16);
        probe_until_found(turn / 2 ? IPROBE : PROBE, MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &status);
        status_check(&status, peer, 1, sizes[_i]);
    }
    assert_not_found(peer, 3);
    assert_not_found(me, MPI_ANY_TAG);
    recv_tagged(16, 2, pair);
    recv_tagged(sizes[_i], 1, pair);
    assert_not_found(MPI_ANY_SOURCE, MPI_ANY_TAG);
    transfer_finish(&first);
    transfer_finish(&second);
}
END_TEST

START_TEST(a_probe_misses_what_a_posted_receive_takes)
{
    struct transfer recv = irecv_tagged(sizes[_i], 1, pair),
                    first = isend_tagged(STANDARD, sizes[_i], 1, pair),
                    second = isend_tagged(STANDARD, 16, 1, pair);
    MPI_Status status;
    MPI_Probe(peer, 1, pair, &status);
    status_check(&status, peer, 1, 16);
    recv_tagged(16, 1, pair);
    transfer_finish(&recv);
    transfer_finish(&first);
    transfer_finish(&second);
}
END_TEST

START_TEST(a_matched_message_is_hidden_from_all_else)
{
    struct transfer sends[SIZES];
    MPI_Message messages[SIZES];
    for (int i = 0; i < SIZES; i++)
        sends[i] = isend_tagged(_i ? SYNCHRONOUS : STANDARD, sizes[i], i, pair);
    for (int i = 0; i < SIZES; i++)
        messages[i] =
            probe_until_found(i % 2 ? MPROBE : IMPROBE, peer, MPI_ANY_TAG, pair, MPI_STATUS_IGNORE);
    assert_not_found(MPI_ANY_SOURCE, MPI_ANY_TAG);
    MPI_Message missed = messages[0];
    MPI_Improbe(peer, MPI_ANY_TAG, pair, &(int){0}, &missed, MPI_STATUS_IGNORE);
    ck_assert(missed == MPI_MESSAGE_NULL);
    assert_nothing_left(pair);
    for (int i = SIZES - 1; i >= 0; i--) {
        struct payload room = payload_room(sizes[i], PLAIN);
        matched_recv((struct way){.form = _i}, &room, &messages[i], MPI_STATUS_IGNORE);
        payload_consume(&room, sizes[i], i);
    }
    for (int i = 0; i < SIZES; i++)
        transfer_finish(&sends[i]);
}
END_TEST

START_TEST(probing_advances_the_ranks_own_sends)
{
    if (sender) {
        struct transfer send = {
            .payload = payload_of(4 * LARGE, ROWS, 1), .tag = 1, .is_send = true};
        MPI_Isend(BUFFER(send.payload), peer, 1, pair, &send.request);
        MPI_Message message = probe_until_found(_i, peer, 2, pair, MPI_STATUS_IGNORE);
        if (message == MPI_MESSAGE_NULL)
            recv_tagged(0, 2, pair);
        else
            MPI_Mrecv(NULL, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        transfer_finish(&send);
    } else {
        recv_tagged(4 * LARGE, 1, pair);
        send_tagged(0, 2, pair);
    }
}
END_TEST

void add_probe_cases(Suite *suite)
{
    TCase *probes = message_case(suite, "probes");
    tcase_add_loop_test(probes, a_probe_describes_the_message_that_is_received_next, 0, PROBES);
    tcase_add_loop_test(probes, a_probe_leaves_the_message_in_its_place, 0, SIZES);
    tcase_add_loop_test(probes, a_probe_misses_what_a_posted_receive_takes, 0, SIZES);
    tcase_add_loop_test(probes, a_matched_message_is_hidden_from_all_else, 0, 2);
    tcase_add_loop_test(probes, probing_advances_the_ranks_own_sends, 0, PROBES);
}
