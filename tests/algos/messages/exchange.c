/* MPI_Sendrecv and its kin, on a ring of all ranks. */
#include "tests/algos/messages/semantics.h"

enum exchange {
    SENDRECV,
#if MPI_VERSION >= 4
    SENDRECV_C,
    ISENDRECV,
    ISENDRECV_C,
#endif
    EXCHANGES
};

struct ends {
    int to, send_tag, from, recv_tag;
};

#define SEND_TO ends.to, ends.send_tag
#define RECV_FROM ends.from, ends.recv_tag, MPI_COMM_WORLD

/* With one payload as both, the `replace` form. */
static MPI_Status exchange(enum exchange how, const struct payload *data,
                           const struct payload *room, struct ends ends)
{
    MPI_Status status = status_unset();
    MPI_Request request = MPI_REQUEST_NULL;
    if (how == SENDRECV && data == room)
        MPI_Sendrecv_replace(BUFFER(*room), SEND_TO, RECV_FROM, &status);
    else if (how == SENDRECV)
        MPI_Sendrecv(BUFFER(*data), SEND_TO, BUFFER(*room), RECV_FROM, &status);
#if MPI_VERSION >= 4
    else if (how == SENDRECV_C && data == room)
        MPI_Sendrecv_replace_c(BUFFER(*room), SEND_TO, RECV_FROM, &status);
    else if (how == SENDRECV_C)
        MPI_Sendrecv_c(BUFFER(*data), SEND_TO, BUFFER(*room), RECV_FROM, &status);
    else if (how == ISENDRECV && data == room)
        MPI_Isendrecv_replace(BUFFER(*room), SEND_TO, RECV_FROM, &request);
    else if (how == ISENDRECV)
        MPI_Isendrecv(BUFFER(*data), SEND_TO, BUFFER(*room), RECV_FROM, &request);
    else if (data == room)
        MPI_Isendrecv_replace_c(BUFFER(*room), SEND_TO, RECV_FROM, &request);
    else
        MPI_Isendrecv_c(BUFFER(*data), SEND_TO, BUFFER(*room), RECV_FROM, &request);
#endif
    request_finish(&request, &status);
    return status;
}

static bool host_is_unfit(enum exchange how)
{
    return how >= 2 && host_fails(MPICH_HOST, "has a broken MPI_Isendrecv");
}

static struct ends ring(int tag)
{
    return (struct ends){(test_rank + 1) % test_size, tag, (test_rank + test_size - 1) % test_size,
                         tag};
}

START_TEST(a_ring_shifts_messages_of_unequal_sizes)
{
    for (int i = 0; i < EDGE_SIZES && !host_is_unfit(_i); i++) {
        struct ends ends = ring(i);
        int from = ends.from, bytes = edge_sizes[(i + 5 * from) % EDGE_SIZES];
        struct payload room = payload_room(bytes + 3, PLAIN),
                       data = payload_of(edge_sizes[(i + 5 * test_rank) % EDGE_SIZES], PLAIN,
                                         100 * i + test_rank);
        if (i % 2)
            ends.from = MPI_ANY_SOURCE, ends.recv_tag = MPI_ANY_TAG;
        MPI_Status status = exchange(_i, &data, &room, ends);
        payload_free(&data);
        status_check(&status, from, i, bytes);
        payload_consume(&room, bytes, 100 * i + from);
    }
}
END_TEST

START_TEST(a_ring_shifts_in_place)
{
    for (int i = 0; i < EDGE_SIZES && !host_is_unfit(_i); i++) {
        struct ends ends = ring(i);
        enum placing placing = (i + _i + test_rank) % 3 ? PLAIN : ROWS;
        struct payload both = payload_of(edge_sizes[i], placing, 100 * i + test_rank);
        MPI_Status status = exchange(_i, &both, &both, ends);
        status_check(&status, ends.from, i, edge_sizes[i]);
        payload_consume(&both, edge_sizes[i], 100 * i + ends.from);
    }
}
END_TEST

START_TEST(a_line_ends_in_proc_null)
{
    allow_other_paths();
    for (int i = 0; i < 2 * SIZES && !host_is_unfit(_i); i++) {
        struct ends ends = ring(i);
        int bytes = sizes[i / 2];
        ends.to = ends.to == 0 ? MPI_PROC_NULL : ends.to;
        ends.from = test_rank == 0 ? MPI_PROC_NULL : ends.from;
        struct payload data = payload_of(bytes, PLAIN, test_rank),
                       room = payload_room(bytes, PLAIN);
        MPI_Status status = exchange(_i, &data, i % 2 ? &data : &room, ends);
        if (test_rank == 0)
            status_check(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
        else
            status_check(&status, ends.from, i, bytes);
        payload_consume(&data, bytes, i % 2 && test_rank > 0 ? ends.from : test_rank);
        payload_consume(&room, i % 2 || test_rank == 0 ? 0 : bytes, ends.from);
    }
}
END_TEST

/* The peer's answer arrives before it takes the message that the answer replaces. */
START_TEST(the_two_halves_meet_separate_calls)
{
    for (int i = 0; i < SIZES && !host_is_unfit(_i); i++) {
        struct payload both = payload_of(sizes[i], PLAIN, me);
        if (sender) {
            exchange(_i, &both, &both, (struct ends){world_peer, 1, world_peer, 2});
        } else {
            MPI_Ssend(BUFFER(both), world_peer, 2, MPI_COMM_WORLD);
            MPI_Recv(BUFFER(both), world_peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        payload_consume(&both, sizes[i], peer);
    }
}
END_TEST

START_TEST(a_rank_exchanges_with_itself)
{
    for (int i = 0; i < SIZES && !host_is_unfit(_i); i++) {
        struct ends ends = {test_rank, i, test_rank, i};
        struct payload data = payload_of(sizes[i], ROWS, i), room = payload_room(sizes[i], PLAIN);
        exchange(_i, &data, &room, ends);
        MPI_Status status = exchange(_i, &room, &room, ends);
        status_check(&status, test_rank, i, sizes[i]);
        payload_consume(&room, sizes[i], i);
        payload_free(&data);
    }
}
END_TEST

void add_exchange_cases(Suite *suite)
{
    TCase *exchanges = message_case(suite, "exchange");
    tcase_add_loop_test(exchanges, a_ring_shifts_messages_of_unequal_sizes, 0, EXCHANGES);
    tcase_add_loop_test(exchanges, a_ring_shifts_in_place, 0, EXCHANGES);
    tcase_add_loop_test(exchanges, a_line_ends_in_proc_null, 0, EXCHANGES);
    tcase_add_loop_test(exchanges, the_two_halves_meet_separate_calls, 0, EXCHANGES);
    tcase_add_loop_test(exchanges, a_rank_exchanges_with_itself, 0, EXCHANGES);
}
