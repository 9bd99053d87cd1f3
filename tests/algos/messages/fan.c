/* Messages among all ranks, for jobs with more peers than a receiver polls directly. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/algos/messages/semantics.h"

#define ROUNDS 6

static int size_of(int round, int from)
{
    return round == 3 && from % 8 == 1 ? 300000 : (int[]){8, 3000, 20000}[(round + from) % 3];
}

static long shared_kib(void)
{
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    ck_assert_ptr_nonnull(status);
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "RssShmem:", 9) == 0)
            kib = strtol(line + 9, NULL, 10);
    (void)fclose(status);
    ck_assert_int_ge(kib, 0);
    return kib;
}

/* For each peer: two rings of packets, the starts of their shuttles, and some slack. */
START_TEST(short_messages_take_few_pages)
{
    static char sent[3000], received[sizeof sent];
    const int bytes = (int[]){8, sizeof sent}[_i];
    const long before = shared_kib();
    for (int round = 0; round < 200; round++)
        for (int step = 1; step < test_size; step++)
            MPI_Sendrecv(sent, bytes, MPI_BYTE, (test_rank + step) % test_size, 0, received, bytes,
                         MPI_BYTE, (test_rank + test_size - step) % test_size, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    ck_assert_int_lt(shared_kib() - before, 150L * test_size);
}
END_TEST

START_TEST(any_source_keeps_each_senders_order)
{
    int root = _i * (test_size - 1), *rounds = test_alloc(test_size * sizeof *rounds);
    for (int round = 0; test_rank != root && round < ROUNDS; round++) {
        struct payload data = payload_of(size_of(round, test_rank), PLAIN, 100 * round + test_rank);
        MPI_Send(BUFFER(data), root, round, MPI_COMM_WORLD);
        payload_free(&data);
    }
    for (int i = 0; test_rank == root && i < ROUNDS * (test_size - 1); i++) {
        MPI_Status status;
        struct payload room = payload_room(300000, PLAIN);
        if (i % 2)
            probe_until_found(IPROBE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Recv(BUFFER(room), i % 2 ? status.MPI_SOURCE : MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, &status);
        int from = status.MPI_SOURCE, round = rounds[from]++;
        status_check(&status, from, round, size_of(round, from));
        payload_consume(&room, size_of(round, from), 100 * round + from);
    }
    free(rounds);
}
END_TEST

START_TEST(every_rank_sends_to_every_rank)
{
    struct payload *payloads = test_alloc(2 * test_size * sizeof *payloads);
    MPI_Request *requests = test_alloc(2 * test_size * sizeof *requests);
    for (int round = 0; round < 3; round++) {
        for (int rank = 0; rank < test_size; rank++) {
            struct payload *room = &payloads[2 * rank], *data = room + 1;
            *room = payload_room(size_of(round, rank), PLAIN);
            *data = payload_of(size_of(round, test_rank), PLAIN, 1000 * test_rank + rank);
            MPI_Irecv(BUFFER(*room), rank, 1, MPI_COMM_WORLD, &requests[2 * rank]);
            send_start((struct way){.form = NONBLOCKING, .mode = round % 2}, data, rank, 1,
                       MPI_COMM_WORLD, &requests[2 * rank + 1]);
        }
        complete(round ? WAITSOME : WAITALL, 2 * test_size, requests, MPI_STATUSES_IGNORE);
        for (int rank = 0; rank < test_size; rank++) {
            payload_consume(&payloads[2 * rank], size_of(round, rank), 1000 * rank + test_rank);
            payload_free(&payloads[2 * rank + 1]);
        }
    }
    free(requests);
    free(payloads);
}
END_TEST

/* One message at a time, so that no other wakes the receiver on its behalf. */
START_TEST(a_lone_message_from_any_peer_is_noticed)
{
    for (int round = 0; round < 2; round++)
        for (int rank = 1; rank < test_size; rank++) {
            int got = -1;
            if (test_rank == 0) {
                outside_signal(rank);
                MPI_Recv(&got, 1, MPI_INT, round ? MPI_ANY_SOURCE : rank, 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
                ck_assert_int_eq(got, rank);
            } else if (test_rank == rank) {
                outside_wait();
                MPI_Ssend(&rank, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
            }
        }
}
END_TEST

void add_fan_cases(Suite *suite)
{
    TCase *fan = message_case(suite, "fan");
    tcase_add_loop_test(fan, short_messages_take_few_pages, 0, 2); /* before any longer one */
    tcase_add_loop_test(fan, any_source_keeps_each_senders_order, 0, 2);
    tcase_add_test(fan, every_rank_sends_to_every_rank);
    tcase_add_test(fan, a_lone_message_from_any_peer_is_noticed);
}
