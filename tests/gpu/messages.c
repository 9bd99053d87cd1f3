/* Point-to-point on device buffers, between two ranks. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/gpu/completion.h"

#define WORLD MPI_COMM_WORLD
#define SMALL 10
#define LARGE 100000
#define STAGED_ON(path, name, ...) \
    ASSERT_PATH("MPI_" #name, path, "staged", MPI_##name(__VA_ARGS__))
#define STAGED(...) STAGED_ON(test_message_path(), __VA_ARGS__)

static int peer(void)
{
    return 1 - test_rank;
}

static void assert_status(const MPI_Status *status, int tag, int count, MPI_Datatype type)
{
    int got = -1;
    MPI_Get_count(status, type, &got);
    ck_assert_int_eq(status->MPI_SOURCE, peer());
    ck_assert_int_eq(status->MPI_TAG, tag);
    ck_assert_int_eq(got, count);
}

static void send_in_mode(int mode, int *data, int count)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (mode == 0)
        STAGED(Send, data, count, MPI_INT, peer(), mode, WORLD);
    else if (mode == 1)
        STAGED(Ssend, data, count, MPI_INT, peer(), mode, WORLD);
    else if (mode == 2)
        STAGED(Bsend, data, count, MPI_INT, peer(), mode, WORLD);
    else if (mode == 3)
        STAGED(Rsend, data, count, MPI_INT, peer(), mode, WORLD);
    else if (mode == 4)
        STAGED(Isend, data, count, MPI_INT, peer(), mode, WORLD, &request);
    else if (mode == 5)
        STAGED(Issend, data, count, MPI_INT, peer(), mode, WORLD, &request);
    else if (mode == 6)
        STAGED(Ibsend, data, count, MPI_INT, peer(), mode, WORLD, &request);
    else
        STAGED(Irsend, data, count, MPI_INT, peer(), mode, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Into host memory, so that a wrong send cannot be undone by a wrong receive. */
START_TEST(each_send_mode)
{
    int room = LARGE * sizeof(int) + MPI_BSEND_OVERHEAD;
    void *attached = test_alloc(room);
    int *data = device_ints(LARGE, _i);
    int *got = test_alloc(LARGE * sizeof *got);
    MPI_Request request;
    MPI_Buffer_attach(attached, room);
    MPI_Irecv(got, LARGE, MPI_INT, peer(), _i, WORLD, &request);
    MPI_Barrier(WORLD);
    send_in_mode(_i, data, LARGE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_ints(got, LARGE, _i);
    MPI_Buffer_detach(&attached, &room);
    free(attached);
    free(got);
    free_ints(data);
}
END_TEST

START_TEST(a_short_message_leaves_the_rest_alone)
{
    int *data = device_ints(SMALL, 500);
    int *got = device_ints(LARGE, 0);
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Isend(data, SMALL, MPI_INT, peer(), 9, WORLD, &requests[0]);
    STAGED(Irecv, got, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    complete(_i / 2, &requests[1], _i % 2 ? &status : NULL);
    assert_ints(got, SMALL, 500);
    assert_ints(got + SMALL, LARGE - SMALL, SMALL);
    if (_i % 2)
        assert_status(&status, 9, SMALL, MPI_INT);

    /* The program may have changed the buffer by the time it frees the request. */
    device_copy(got, got + SMALL, sizeof *got);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    assert_ints(got, 1, SMALL);
    free_ints(data);
    free_ints(got);
}
END_TEST

START_TEST(tags_in_the_other_order)
{
    const int count = _i ? LARGE : SMALL;
    int *data[2] = {device_ints(count, 1000), device_ints(count, 2000)};
    int *got = device_ints(count, 0);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int tag = 1; tag <= 2; tag++)
        STAGED(Isend, data[tag - 1], count, MPI_INT, peer(), tag, WORLD, &requests[tag - 1]);
    for (int tag = 2; tag >= 1; tag--) {
        STAGED(Recv, got, count, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, statuses);
        assert_status(statuses, tag, count, MPI_INT);
        assert_ints(got, count, 1000 * tag);
    }
    MPI_Waitall(2, requests, statuses);
    free_ints(data[0]);
    free_ints(data[1]);
    free_ints(got);
}
END_TEST

/* device_copy reads on a stream that waits for no other. The end of the data lands last. */
START_TEST(nothing_is_stale_on_another_stream)
{
    const int count = 1 << 20;
    int *data = device_ints(count + 200, 0);
    for (int round = 0; round < 200; round++) {
        MPI_Request request;
        if (test_rank == 0) {
            MPI_Send(data + round, count, MPI_INT, 1, 0, WORLD);
            continue;
        }
        if (round % 2) {
            MPI_Recv(data, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Irecv(data, count, MPI_INT, 0, 0, WORLD, &request);
            complete(round / 2 % BY_GET_STATUS, &request, NULL);
        }
        assert_ints(data + count - 256, 256, round + count - 256);
        assert_ints(data, round % 20 ? 256 : count, round);
    }
    free_ints(data);
}
END_TEST

START_TEST(sendrecv_and_replace)
{
    int *data = device_ints(LARGE, 100 * test_rank);
    int *got = device_ints(LARGE, -5);
    MPI_Status status;
    STAGED(Sendrecv, data, LARGE, MPI_INT, peer(), 1, got, LARGE, MPI_INT, MPI_ANY_SOURCE, 1, WORLD,
           &status);
    assert_status(&status, 1, LARGE, MPI_INT);
    assert_ints(got, LARGE, 100 * peer());
    STAGED(Sendrecv_replace, got, LARGE, MPI_INT, peer(), 2, peer(), 2, WORLD, MPI_STATUS_IGNORE);
    assert_ints(got, LARGE, 100 * test_rank);
    MPI_Sendrecv(data + 1, 5, MPI_INT, MPI_PROC_NULL, 1, got, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD,
                 &status);
    assert_ints(got, LARGE, 100 * test_rank);
#if MPI_VERSION >= 4
    MPI_Request request;
    STAGED(Isendrecv, data + 1, 5, MPI_INT, peer(), 3, got, LARGE, MPI_INT, peer(), 3, WORLD,
           &request);
    MPI_Wait(&request, &status);
    assert_ints(got, 5, 100 * peer() + 1);
    assert_ints(got + 5, LARGE - 5, 100 * test_rank + 5);
    STAGED(Isendrecv_replace, data, LARGE, MPI_INT, peer(), 4, peer(), 4, WORLD, &request);
    MPI_Wait(&request, &status);
    assert_ints(data, LARGE, 100 * peer());
    MPI_Sendrecv_c(data, LARGE, MPI_INT, peer(), 5, got, LARGE, MPI_INT, peer(), 5, WORLD, &status);
    assert_ints(got, LARGE, 100 * test_rank);
#endif
    free_ints(data);
    free_ints(got);
}
END_TEST

START_TEST(matched_receives)
{
    int *data = device_ints(LARGE, 7);
    int *got = device_ints(LARGE, 0);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    MPI_Message message;
    MPI_Isend(data, LARGE, MPI_INT, peer(), 4, WORLD, &requests[1]);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, statuses);
    if (_i)
        STAGED(Imrecv, got, LARGE, MPI_INT, &message, &requests[0]);
    else
        STAGED(Mrecv, got, LARGE, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, statuses);
    assert_ints(got, LARGE, 7);
    free_ints(data);
    free_ints(got);
}
END_TEST

START_TEST(persistent_requests)
{
    int *source = device_ints(LARGE + 3, 0);
    int *data = device_ints(LARGE, -1);
    int *got = device_ints(LARGE, -1);
    MPI_Request requests[2];
    MPI_Recv_init(got, LARGE, MPI_INT, MPI_ANY_SOURCE, 6, WORLD, &requests[0]);
    MPI_Send_init(data, LARGE, MPI_INT, peer(), 6, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        device_copy(data, source + round, LARGE * sizeof *data);
        if (round % 2) {
            STAGED(Startall, 2, requests);
        } else {
            STAGED(Start, &requests[0]);
            STAGED(Start, &requests[1]);
        }
        complete(_i, &requests[0], NULL);
        assert_ints(got, LARGE, round);
        device_copy(got, source + 3, LARGE * sizeof *got);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        assert_ints(got, LARGE, 3);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free_ints(source);
    free_ints(data);
    free_ints(got);
}
END_TEST

/* Small sends complete as they are posted, and the host gives them all one handle. */
START_TEST(hundreds_of_requests_at_once)
{
    enum {
        MANY = 300
    };
    int *data = device_ints(MANY, 40);
    int *got = device_ints(MANY, 0);
    MPI_Request requests[2 * MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Isend(data + i, 1, MPI_INT, peer(), i, WORLD, &requests[i]);
        MPI_Irecv(got + MANY - 1 - i, 1, MPI_INT, peer(), MANY - 1 - i, WORLD, &requests[MANY + i]);
    }
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* or GCC takes it for a short array */
    MPI_Waitall(2 * MANY, requests, ignored);
    assert_ints(got, MANY, 40);
    free_ints(data);
    free_ints(got);
}
END_TEST

START_TEST(freed_while_active)
{
    int *data = device_ints(LARGE, 11);
    int *got = device_ints(LARGE, 0);
    MPI_Request request;
    MPI_Irecv(got, LARGE, MPI_INT, peer(), 1, WORLD, &request);
    MPI_Request_free(&request);
    ck_assert(request == MPI_REQUEST_NULL);
    MPI_Issend(data, LARGE, MPI_INT, peer(), 1, WORLD, &request);
    MPI_Request_free(&request);
    /* Nothing tells the program when the data is there, so it looks. */
    for (int last = 0, found = 0; last != 11 + LARGE - 1;) {
        MPI_Iprobe(peer(), 2, WORLD, &found, MPI_STATUS_IGNORE);
        device_copy(&last, got + LARGE - 1, sizeof last);
    }
    MPI_Barrier(WORLD);
    assert_ints(got, LARGE, 11);
    free_ints(data);
    free_ints(got);
}
END_TEST

START_TEST(cancelled_and_truncated)
{
    MPI_Comm comm = fresh_comm();
    int *data = device_ints(SMALL, 3);
    int *got = device_ints(SMALL, 90);
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0;
    int error_class = MPI_SUCCESS;
    MPI_Irecv(got, SMALL, MPI_INT, peer(), 1, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    ck_assert(cancelled);
    assert_ints(got, SMALL, 90);

    MPI_Isend(data, SMALL, MPI_INT, peer(), 2, comm, &request);
    MPI_Error_class(MPI_Recv(got, 4, MPI_INT, peer(), 2, comm, &status), &error_class);
    ck_assert_int_eq(error_class, MPI_ERR_TRUNCATE);
    assert_ints(got + 4, SMALL - 4, 94);
    MPI_Wait(&request, &status);
    MPI_Error_class(MPI_Send(data, -1, MPI_INT, peer(), 2, comm), &error_class);
    ck_assert_int_eq(error_class, MPI_ERR_COUNT);
    MPI_Comm_free(&comm);
    free_ints(data);
    free_ints(got);
}
END_TEST

/* One receive is truncated; the other must still be delivered. */
START_TEST(an_error_among_several_requests)
{
    MPI_Comm comm = fresh_comm();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int *data = device_ints(SMALL, 3);
    int *got = device_ints(2 * SMALL, 90);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(got, 4, MPI_INT, peer(), 1, comm, &requests[0]);
    MPI_Irecv(got + SMALL, SMALL, MPI_INT, peer(), 2, comm, &requests[1]);
    MPI_Send(data, SMALL, MPI_INT, peer(), 1, comm);
    MPI_Send(data, SMALL, MPI_INT, peer(), 2, comm);
    ck_assert_int_ne(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
    MPI_Wait(&requests[1], statuses);
    assert_ints(got + SMALL, SMALL, 3);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&comm);
    free_ints(data);
    free_ints(got);
}
END_TEST

/* Rank 0's buffer is on the device and rank 1's on the host; the message ends in mid-type. */
START_TEST(holes_and_a_type_freed_early)
{
    int on_host[40];
    for (int i = 0; i < 40; i++)
        on_host[i] = i;
    int *got = test_rank == 0 ? device_ints(40, 0) : on_host;
    int *data = device_ints(40, 100);
    MPI_Datatype pairs;
    MPI_Datatype backwards;
    MPI_Type_vector(5, 2, 4, MPI_INT, &pairs);
    MPI_Type_vector(7, 1, -3, MPI_INT, &backwards);
    MPI_Type_commit(&pairs);
    MPI_Type_commit(&backwards);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(got, 1, pairs, peer(), 1, WORLD, &requests[0]);
    MPI_Isend(data + 30, 1, backwards, peer(), 1, WORLD, &requests[1]);
    MPI_Type_free(&pairs);
    MPI_Type_free(&backwards);
    MPI_Waitall(2, requests, statuses);
    assert_status(statuses, 1, 7, MPI_INT);
    for (int i = 0; i < 40; i++) {
        int element = i / 4 * 2 + i % 4;
        assert_ints(got + i, 1, i % 4 < 2 && element < 7 ? 130 - 3 * element : i);
    }
    if (got != on_host)
        free_ints(got);
    free_ints(data);
}
END_TEST

START_TEST(host_and_device_pieces_from_bottom)
{
    int head = test_rank;
    int *body = device_ints(LARGE, 100 * test_rank);
    MPI_Aint addresses[2];
    MPI_Get_address(&head, &addresses[0]);
    MPI_Get_address(body, &addresses[1]);
    MPI_Datatype both;
    MPI_Type_create_hindexed(2, (int[]){1, LARGE}, addresses, MPI_INT, &both);
    MPI_Type_commit(&both);
    STAGED(Sendrecv_replace, MPI_BOTTOM, 1, both, peer(), 1, peer(), 1, WORLD, MPI_STATUS_IGNORE);
    ck_assert_int_eq(head, peer());
    assert_ints(body, LARGE, 100 * peer());
    MPI_Type_free(&both);
    free_ints(body);
}
END_TEST

START_TEST(packing_and_local_reductions)
{
    int *data = device_ints(2 * SMALL, 0);
    int *packed = device_ints(2 * SMALL, 50);
    int *got = device_ints(SMALL, 100);
    const int room = 2 * SMALL * sizeof(int);
    int position = 0;
    STAGED_ON("host", Pack, data + 5, 3, MPI_INT, packed, room, &position, WORLD);
    STAGED_ON("host", Pack, data + 8, 4, MPI_INT, packed, room, &position, WORLD);
    position = 0;
    STAGED_ON("host", Unpack, packed, room, &position, got, 7, MPI_INT, WORLD);
    assert_ints(got, 7, 5);
    STAGED_ON("host", Reduce_local, data + 10, got, SMALL, MPI_INT, MPI_MAX);
    assert_ints(got, 7, 10);
    assert_ints(got + 7, SMALL - 7, 107);
#if MPI_VERSION >= 4
    MPI_Count far = 0;
    ASSERT_PATH("MPI_Pack", "host", "staged",
                MPI_Pack_c(data + 1, 4, MPI_INT, packed, room, &far, WORLD));
    far = 0;
    ASSERT_PATH("MPI_Unpack", "host", "staged",
                MPI_Unpack_c(packed, room, &far, got, 4, MPI_INT, WORLD));
    assert_ints(got, 4, 1);
    ASSERT_PATH("MPI_Reduce_local", "host", "staged",
                MPI_Reduce_local_c(data + 3, got, 4, MPI_INT, MPI_MAX));
    assert_ints(got, 4, 3);
#endif
    free_ints(data);
    free_ints(packed);
    free_ints(got);
}
END_TEST

START_TEST(external_packing)
{
    int *data = device_ints(SMALL, 0);
    int *packed = device_ints(SMALL, 50);
    int *got = device_ints(SMALL, 100);
    const MPI_Aint room = SMALL * sizeof(int);
    MPI_Aint position = 0;
    STAGED_ON("host", Pack_external, "external32", data + 5, 3, MPI_INT, packed, room, &position);
    position = 0;
    STAGED_ON("host", Unpack_external, "external32", packed, room, &position, got, 3, MPI_INT);
    assert_ints(got, 3, 5);
    assert_ints(got + 3, SMALL - 3, 103);
#if MPI_VERSION >= 4
    MPI_Count far = 0;
    MPI_Pack_external_c("external32", data + 1, 4, MPI_INT, packed, room, &far);
    far = 0;
    MPI_Unpack_external_c("external32", packed, room, &far, got, 4, MPI_INT);
    assert_ints(got, 4, 1);
#endif
    free_ints(data);
    free_ints(packed);
    free_ints(got);
}
END_TEST

/* Host and device requests in turn, so that the threads are handed each other's old handles. */
static void *swap_messages(void *argument)
{
    const int tag = *(const int *)argument;
    device_use(test_rank);
    int *data = device_ints(SMALL + 200, 1000 * tag);
    int *on_device = device_ints(SMALL, 0);
    int on_host[SMALL];
    for (int round = 0; round < 200; round++) {
        int *got = (round + tag) % 2 ? on_device : on_host;
        MPI_Request requests[2];
        MPI_Irecv(got, SMALL, MPI_INT, peer(), tag, WORLD, &requests[0]);
        MPI_Issend(data + round, SMALL, MPI_INT, peer(), tag, WORLD, &requests[1]);
        complete(round % BY_GET_STATUS, &requests[0], NULL);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        assert_ints(got, SMALL, 1000 * tag + round);
    }
    free_ints(data);
    free_ints(on_device);
    return NULL;
}

START_TEST(several_threads)
{
    int tags[] = {1, 2, 3};
    pthread_t threads[PGS_COUNT_OF(tags)];
    for (size_t i = 0; i < PGS_COUNT_OF(tags); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, swap_messages, &tags[i]), 0);
    for (size_t i = 0; i < PGS_COUNT_OF(tags); i++)
        pthread_join(threads[i], NULL);
}
END_TEST

/* Managed memory is what a host that only claims to be CUDA-aware can take. */
START_TEST(an_aware_host_keeps_its_calls)
{
    int *data = device_alloc(IN_MANAGED, sizeof *data);
    *data = test_rank;
    MPI_Sendrecv_replace(data, 1, MPI_INT, peer(), 0, peer(), 0, WORLD, MPI_STATUS_IGNORE);
    ck_assert_int_eq(*data, peer());
    ck_assert_uint_eq(test_count(NULL, NULL, "staged"), 0);
    ASSERT_PATH("MPI_Bcast", "shm", "staged", MPI_Bcast(data, 1, MPI_INT, 0, WORLD));
    ck_assert_int_eq(*data, 1);
    device_free(IN_MANAGED, data);
}
END_TEST

static Suite *make_suite(void)
{
    ck_assert_int_eq(test_size, 2);
    Suite *suite = suite_create("messages");
    if (test_option("aware-host")) {
        tcase_add_test(test_case(suite, "aware"), an_aware_host_keeps_its_calls);
        return suite;
    }
    tcase_add_test(test_case(suite, "threads"), several_threads);
    TCase *calls = test_case(suite, "calls");
    tcase_add_loop_test(calls, each_send_mode, 0, 8);
    tcase_add_loop_test(calls, tags_in_the_other_order, 0, 2);
    tcase_add_test(calls, sendrecv_and_replace);
    tcase_add_loop_test(calls, matched_receives, 0, 2);
    tcase_add_test(calls, holes_and_a_type_freed_early);
    tcase_add_test(calls, host_and_device_pieces_from_bottom);
    tcase_add_test(calls, packing_and_local_reductions);
    tcase_add_test(calls, external_packing);
    TCase *requests = test_case(suite, "requests");
    tcase_add_loop_test(requests, a_short_message_leaves_the_rest_alone, 0, 2 * COMPLETIONS);
    tcase_add_loop_test(requests, persistent_requests, 0, COMPLETIONS);
    tcase_add_test(requests, hundreds_of_requests_at_once);
    tcase_add_test(requests, freed_while_active);
    tcase_add_test(requests, cancelled_and_truncated);
    tcase_add_test(requests, an_error_among_several_requests);
    tcase_add_test(test_case(suite, "stale"), nothing_is_stale_on_another_stream);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
