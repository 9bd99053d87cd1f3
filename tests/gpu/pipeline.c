/* How staging uses the driver, read from the stand-in's log. Run with PGSHIM_NCCL=off. */
#include <sys/resource.h>

#include "gpu/model.h"
#include "tests/gpu/memories.h"

#define PINNED_LIMIT (64 * PGS_MIB)

static void exchange(enum pgs_coll coll, int *send, int *recv, int count)
{
    int counts[MOST_RANKS];
    int displs[MOST_RANKS];
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = count;
        displs[rank] = rank * count;
    }
    if (coll == PGS_ALLTOALL)
        MPI_Alltoall(send, count, MPI_INT, recv, count, MPI_INT, MPI_COMM_WORLD);
    else
        MPI_Alltoallv(send, counts, displs, MPI_INT, recv, counts, displs, MPI_INT, MPI_COMM_WORLD);
}

/* Each buffer is larger than all the memory that may be pinned. */
START_TEST(alltoall_overlaps_in_bounded_memory)
{
    enum pgs_coll coll = _i ? PGS_ALLTOALLV : PGS_ALLTOALL;
    const int count = (int)(PINNED_LIMIT / sizeof(int)) / test_size + 12345;
    const size_t block = count * sizeof(int);
    int *send = device_ints(count * test_size, test_rank);
    int *recv = device_alloc(ON_DEVICE, block * test_size);

    struct standin_log before = device_log();
    ASSERT_PATH(_i ? "MPI_Alltoallv" : "MPI_Alltoall", expected_path(PGS_ALLTOALL), "staged",
                exchange(coll, send, recv, count));
    struct standin_log after = device_log();
    ck_assert_uint_eq(after.on_device - before.on_device, block);
    ck_assert_uint_eq(after.to_host - before.to_host, block * (test_size - 1));
    ck_assert_uint_eq(after.to_device - before.to_device, block * (test_size - 1));
    ck_assert_uint_eq(after.pageable, before.pageable);
    ck_assert_uint_le(after.most_pinned, PINNED_LIMIT);

    /* A peer's chunk came in while one of this rank's was still on its way out. A rank that always
     * runs ahead sees none, but then its peers do. */
    int overlaps = (int)(after.overlaps - before.overlaps);
    PMPI_Allreduce(MPI_IN_PLACE, &overlaps, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    ck_assert_int_gt(overlaps, 0);

    for (int rank = 0; rank < test_size; rank++)
        assert_ints(recv + (size_t)rank * count, count, rank + test_rank * count);
    free_ints(send);
    free_ints(recv);
}
END_TEST

static void one_of_each(int *send, int *recv, int count)
{
    int next = (test_rank + 1) % test_size;
    MPI_Request requests[3];
    exchange(PGS_ALLTOALL, send, recv, count);
    MPI_Allreduce(send, recv, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Irecv(recv, count, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(send, count, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Ibcast(recv + count, count, MPI_INT, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Status statuses[3];
    MPI_Waitall(3, requests, statuses);
}

START_TEST(steady_state_pins_and_creates_nothing)
{
    const int count = 100000;
    int *send = device_ints(count * test_size, 0);
    int *recv = device_ints(count * test_size, 0);
    one_of_each(send, recv, count);
    struct standin_log before = device_log();
    for (int round = 0; round < 100; round++)
        one_of_each(send, recv, count);
    struct standin_log after = device_log();
    ck_assert_uint_gt(after.copies, before.copies);
    ck_assert_uint_eq(after.pinnings, before.pinnings);
    ck_assert_uint_eq(after.pageable, before.pageable);
    ck_assert_uint_eq(after.streams, before.streams);
    /* How many events are in flight at once depends on timing, up to the depth of the lanes. */
    ck_assert_uint_le(after.creations - before.creations, 2 * PGS_MOVER_DEPTH);
    free_ints(send);
    free_ints(recv);
}
END_TEST

static void assert_all_through_the_pool(struct standin_log before)
{
    struct standin_log after = device_log();
    ck_assert_uint_gt(after.copies, before.copies);
    ck_assert_uint_eq(after.pageable, before.pageable);
    ck_assert_uint_le(after.most_pinned, PINNED_LIMIT);
}

/* Only some elements have values, so that filling and checking take no time. */
START_TEST(a_gibibyte_is_reduced_in_bounded_memory)
{
    const int count = 1 << 28;
    const int stride = 999983;
    int *values = device_alloc(ON_DEVICE, count * sizeof(int));
    for (int i = count - 1; i >= 0; i -= stride)
        device_copy(values + i, &(int){i + test_rank}, sizeof(int));
    struct standin_log before = device_log();
    ASSERT_PATH("MPI_Allreduce", NULL, "device-slices",
                MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    assert_all_through_the_pool(before);
    /* As each slice but the last came in, the next was on its way out. */
    ck_assert_uint_eq(device_log().overlaps - before.overlaps, count * sizeof(int) / PGS_SLICE - 1);
    for (int i = count - 1; i >= 0; i -= stride)
        assert_ints(values + i, 1, i + test_size - 1);
    free_ints(values);
}
END_TEST

/* Each is on more memory than may be pinned, and the first is one call of the host. */
START_TEST(what_exceeds_the_pool_still_goes_through_it)
{
    const int count = (int)(PINNED_LIMIT / sizeof(int));
    int *values = device_ints(count, test_rank);
    struct standin_log before = device_log();
    MPI_Request request;
    if (_i == 0) {
        MPI_Ibcast(values, count, MPI_INT, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (test_rank == 0) {
        MPI_Send(values, count - 1000, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (test_rank == 1) {
        MPI_Recv(values, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    assert_all_through_the_pool(before);
    assert_ints(values, count - 1000, 0);
    assert_ints(values + count - 1000, 1000, count - 1000 + (_i == 0 ? 0 : test_rank));
    free_ints(values);
}
END_TEST

/* A mirror of the whole message would be one copy, or the pool's worth of pinned memory. */
START_TEST(a_message_in_shared_memory_goes_slot_by_slot)
{
    const size_t slot = PGS_SLICE / 2, bytes = 16 * PGS_MIB + 4;
    const int count = (int)(bytes / sizeof(int));
    int *values = device_ints(count, test_rank);
    struct standin_log before = device_log();
    if (test_rank == 0)
        ASSERT_PATH("MPI_Send", "shm", "staged",
                    MPI_Send(values, count, MPI_INT, 1, 0, MPI_COMM_WORLD));
    else if (test_rank == 1)
        ASSERT_PATH("MPI_Recv", "shm", "staged",
                    MPI_Recv(values, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (test_rank <= 1) {
        ck_assert_uint_eq(device_log().copies - before.copies, pgs_div_up(bytes, slot));
        assert_all_through_the_pool(before);
        assert_ints(values, count, 0);
    }
    free_ints(values);
}
END_TEST

START_TEST(a_column_is_one_copy_of_its_data)
{
    const int rows = 500;
    int *matrix = device_ints(rows * rows, 0);
    MPI_Datatype column;
    MPI_Type_vector(rows, 1, rows, MPI_INT, &column);
    MPI_Type_commit(&column);
    struct standin_log before = device_log();
    MPI_Sendrecv(matrix, 1, column, 0, 0, matrix + 1, 1, column, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    struct standin_log after = device_log();
    ck_assert_uint_eq(after.copies - before.copies, 2);
    ck_assert_uint_eq(after.to_host - before.to_host, rows * sizeof(int));
    assert_ints(matrix + rows + 1, 1, rows);
    MPI_Type_free(&column);
    free_ints(matrix);
}
END_TEST

/* `rows` stretches of `width` ints; the next element begins beside the first. */
static MPI_Datatype stripes(int rows, int width, int pitch)
{
    MPI_Datatype vector, resized;
    MPI_Type_vector(rows, width, pitch, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, width * (MPI_Aint)sizeof(int), &resized);
    MPI_Type_free(&vector);
    MPI_Type_commit(&resized);
    return resized;
}

START_TEST(a_strided_block_of_its_own_is_one_copy)
{
    const int rows = 1000, width = 16, pitch = width * test_size;
    int *from = device_ints(rows * pitch, 0), *to = device_ints(2 * rows * pitch, 0);
    MPI_Datatype near = stripes(rows, width, pitch), far = stripes(rows, width, 2 * pitch);
    struct standin_log before = device_log();
    MPI_Alltoall(from, 1, near, to, 1, far, MPI_COMM_WORLD);
    struct standin_log after = device_log();
    ck_assert_uint_eq(after.on_device - before.on_device, sizeof(int) * rows * width);
    ck_assert_uint_lt(after.copies - before.copies, rows / 10);
    for (int row = 0; row < rows; row++)
        assert_ints(to + 2 * row * pitch + width * test_rank, width,
                    row * pitch + width * test_rank);
    MPI_Type_free(&near);
    MPI_Type_free(&far);
    free_ints(from);
    free_ints(to);
}
END_TEST

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

START_TEST(a_face_is_staged_without_its_array)
{
    const int rows = 2000, pitch = 8192;
    int *from = device_ints(rows * pitch, 0), *to = device_ints(rows * pitch, 0);
    MPI_Datatype column = stripes(rows, 1, pitch);
    long before = 0;
    for (int turn = 0; turn < 2; turn++) {
        MPI_Request request;
        before = page_faults();
        MPI_Ialltoall(from, 1, column, to + test_size, 1, column, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    ck_assert_int_lt(page_faults() - before, rows / 2);
    for (int peer = 0; peer < test_size; peer++)
        assert_ints(to + (rows - 1) * pitch + test_size + peer, 1, (rows - 1) * pitch + test_rank);
    MPI_Type_free(&column);
    free_ints(from);
    free_ints(to);
}
END_TEST

START_TEST(packing_touches_only_its_own_bytes)
{
    const int count = 100000, first = 500;
    int *data = device_ints(4, 7), *packed = device_ints(count, 0);
    int position = first * sizeof(int);
    struct standin_log before = device_log();
    MPI_Pack(data, 4, MPI_INT, packed, count * sizeof(int), &position, MPI_COMM_WORLD);
    position = (first - 2) * sizeof(int);
    MPI_Unpack(packed, count * sizeof(int), &position, data, 4, MPI_INT, MPI_COMM_WORLD);
    struct standin_log after = device_log();
    ck_assert_uint_eq(after.to_device - before.to_device, 8 * sizeof(int));
    ck_assert_uint_le(after.to_host - before.to_host, 16 * sizeof(int));
    assert_ints(data, 2, first - 2);
    assert_ints(data + 2, 2, 7);
    free_ints(data);
    free_ints(packed);
}
END_TEST

static MPI_Comm pinned_comm(void)
{
    const size_t pinnings = device_log().pinnings;
    MPI_Comm comm = fresh_comm();
    struct call call = device_call(PGS_ALLTOALLV, comm, 100);
    call_check(&call);
    ck_assert_uint_gt(device_log().pinnings, pinnings);
    return comm;
}

/* Pinning would fail if the next communicator got an address that is still registered. */
START_TEST(a_freed_communicator_leaves_no_stale_registration)
{
    CUcontext context = device_new_context(test_rank);
    MPI_Comm comm = pinned_comm();
    DRIVER_OK(cuCtxPopCurrent, &context);
    MPI_Comm_free(&comm);
    comm = pinned_comm();
    MPI_Comm_free(&comm);
    DRIVER_OK(cuCtxDestroy, context);
}
END_TEST

/* The held stream stands for a kernel that waits for a peer, which waits for this rank. */
START_TEST(freeing_does_not_wait_for_the_device)
{
    CUstream stream;
    CUdeviceptr on_device;
    MPI_Comm comm = pinned_comm();
    uint32_t *gate = NULL;
    DRIVER_OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    DRIVER_OK(cuMemHostAlloc, (void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP);
    DRIVER_OK(cuMemHostGetDevicePointer, &on_device, gate, 0);
    __atomic_store_n(gate, 0, __ATOMIC_RELEASE);
    DRIVER_OK(cuStreamWaitValue32, stream, on_device, 1, CU_STREAM_WAIT_VALUE_GEQ);
    MPI_Comm_free(&comm);
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
    DRIVER_OK(cuStreamSynchronize, stream);
    DRIVER_OK(cuStreamDestroy, stream);
    DRIVER_OK(cuMemFreeHost, gate);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("pipeline");
    tcase_add_loop_test(test_case(suite, "alltoall"), alltoall_overlaps_in_bounded_memory, 0, 2);
    tcase_add_test(test_case(suite, "allreduce"), a_gibibyte_is_reduced_in_bounded_memory);
    TCase *pool = test_case(suite, "pool");
    tcase_add_test(pool, steady_state_pins_and_creates_nothing);
    tcase_add_loop_test(pool, what_exceeds_the_pool_still_goes_through_it, 0, 2);
    tcase_add_test(pool, a_message_in_shared_memory_goes_slot_by_slot);
    TCase *holes = test_case(suite, "holes");
    tcase_add_test(holes, a_column_is_one_copy_of_its_data);
    tcase_add_test(holes, a_strided_block_of_its_own_is_one_copy);
    tcase_add_test(holes, a_face_is_staged_without_its_array);
    tcase_add_test(holes, packing_touches_only_its_own_bytes);
    TCase *freeing = test_case(suite, "freeing");
    tcase_add_test(freeing, a_freed_communicator_leaves_no_stale_registration);
    tcase_add_test(freeing, freeing_does_not_wait_for_the_device);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
