/* Single promises, most of them from the bug reports of other interposers. */
#include <stdlib.h>
#include <string.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD

/* The sender cannot finish unless the rank that waits in the collective turns the host's engine. */
START_TEST(a_collective_advances_a_pending_receive)
{
    const int bytes = 8 << 20;
    char *data = test_alloc(bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(WORLD);
    if (test_rank == 0)
        MPI_Irecv(data, bytes, MPI_BYTE, 1, 0, WORLD, &request);
    if (test_rank == 1)
        MPI_Ssend(memset(data, 7, bytes), bytes, MPI_BYTE, 0, 0, WORLD);
    struct call call = call_of(_i, WORLD, 4);
    call.root = pgs_coll_fans_out(_i);
    call_check(&call);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(data[bytes - 1], test_rank < 2 ? 7 : 0);
    free(data);
}
END_TEST

START_TEST(a_barrier_serves_one_sided_access)
{
    _Alignas(16) int value = 0; /* MPICH 4.0 over UCX misplaces a window that is not so aligned */
    int one = 1, before = -1;
    MPI_Win window;
    MPI_Win_create(&value, sizeof value, sizeof value, MPI_INFO_NULL, WORLD, &window);
    if (test_rank > 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
        MPI_Win_unlock(0, window);
    }
    ASSERT_PATH("MPI_Barrier", expected_path(PGS_BARRIER), NULL, MPI_Barrier(WORLD));
    MPI_Win_free(&window);
    ck_assert_int_eq(value, test_rank == 0 ? test_size - 1 : 0);
}
END_TEST

START_TEST(a_nonblocking_collective_may_span_a_blocking_one)
{
    int count = 1;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (test_rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 4);
    call_check(&call);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(count, test_size);
}
END_TEST

START_TEST(only_one_rank_of_a_gatherv_is_strided)
{
    for (int strided = 0; strided < test_size; strided++) {
        struct call call = call_of(PGS_GATHERV, WORLD, 100 * SHAPE_MULTIPLE);
        if (test_rank == strided)
            call.send_shape = call.recv_shape = SHAPE_VECTOR;
        call_check(&call);
    }
}
END_TEST

START_TEST(absolute_addresses_work_from_mpi_bottom)
{
    int first = test_rank ? 0 : 11, second = test_rank ? 0 : 22;
    MPI_Aint addresses[2];
    MPI_Datatype both;
    MPI_Get_address(&first, &addresses[0]);
    MPI_Get_address(&second, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &both);
    MPI_Type_commit(&both);
    ASSERT_PATH("MPI_Bcast", expected_path(PGS_BCAST), NULL,
                MPI_Bcast(MPI_BOTTOM, 1, both, 0, WORLD));
    ck_assert(first == 11 && second == 22);
    MPI_Type_free(&both);
}
END_TEST

/* Added in rank order these give 1; in pairs, 0 or 2. */
START_TEST(a_float_sum_has_the_same_bits_on_every_rank_and_length)
{
    const float terms[] = {1e8F, 1, -1e8F, 1};
    ck_assert_int_eq(test_size, 4);
    for (int count = 1; count < 400000; count = 5 * count + 1) {
        float *values = test_alloc(count * sizeof *values);
        for (int i = 0; i < count; i++)
            values[i] = terms[test_rank];
        ASSERT_PATH("MPI_Allreduce", expected_path(PGS_ALLREDUCE), NULL,
                    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, WORLD));
        for (int i = 0; i < count; i++)
            ck_assert_msg(values[i] == 1, "element %d of %d is %g", i, count, values[i]);
        free(values);
    }
}
END_TEST

START_TEST(a_scan_adds_in_rank_order)
{
    const float terms[] = {1e8F, 1, -1e8F, 1}, sums[] = {1e8F, 1e8F, 0, 1};
    for (int count = 1; count < 400000; count = 25 * count + 1) {
        float *values = test_alloc(count * sizeof *values);
        for (int i = 0; i < count; i++)
            values[i] = terms[test_rank];
        ASSERT_PATH("MPI_Scan", expected_path(PGS_SCAN), NULL,
                    MPI_Scan(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, WORLD));
        for (int i = 0; i < count; i++)
            ck_assert_float_eq(values[i], sums[test_rank]);
        free(values);
    }
}
END_TEST

START_TEST(the_first_rank_of_an_exscan_needs_no_buffer)
{
    int one = 1, below = 0;
    ASSERT_PATH("MPI_Exscan", expected_path(PGS_EXSCAN), NULL,
                MPI_Exscan(&one, test_rank ? &below : NULL, 1, MPI_INT, MPI_SUM, WORLD));
    ck_assert_int_eq(below, test_rank);
}
END_TEST

START_TEST(memory_from_mpi_is_not_copied_twice)
{
    struct call call = call_of(_i, WORLD, 300000);
    call.send_memory = call.recv_memory = &mpi_memory;
    call.detail = "direct";
    call_check(&call);

    /* With one rank's buffers out of reach, all take another way. */
    uint64_t before = test_count(NULL, NULL, "direct");
    if (test_rank == 0)
        call.send_memory = call.recv_memory = &heap_memory;
    call.detail = NULL;
    call_check(&call);
    ck_assert_uint_eq(test_count(NULL, NULL, "direct"), before);
}
END_TEST

void add_reported_cases(Suite *suite)
{
    TCase *reported = test_case(suite, "reported");
    tcase_add_loop_test(reported, a_collective_advances_a_pending_receive, PGS_BARRIER,
                        PGS_REDUCE_SCATTER);
    tcase_add_test(reported, a_barrier_serves_one_sided_access);
    tcase_add_test(reported, a_nonblocking_collective_may_span_a_blocking_one);
    tcase_add_test(reported, only_one_rank_of_a_gatherv_is_strided);
    tcase_add_test(reported, absolute_addresses_work_from_mpi_bottom);
    tcase_add_test(reported, the_first_rank_of_an_exscan_needs_no_buffer);
    tcase_add_loop_test(test_case(suite, "direct"), memory_from_mpi_is_not_copied_twice, PGS_BCAST,
                        PGS_REDUCE_SCATTER);
    TCase *same_bits = test_case(suite, "same-bits");
    tcase_add_test(same_bits, a_float_sum_has_the_same_bits_on_every_rank_and_length);
    tcase_add_test(same_bits, a_scan_adds_in_rank_order);
}
