/* Two ranks in stream order, of which one is late. */
#include "tests/gpu/device.h"
#include "tests/shim/pg/support.h"

#define COUNT 1000
#define BYTES (COUNT * sizeof(int))

static int *plain, *pooled;

static pg_work *add_up(void)
{
    pg_work *work;
    OK(pg_allreduce(group, plain, plain, COUNT, PG_INT32, PG_SUM, &work));
    return work;
}

static void prove_nccl(void)
{
    OK(pg_group_set_timeout(group, 5));
    OK(pg_group_set_stream_order(group, true));
    finish(add_up());
}

static pg_work *hold_default_stream(void)
{
    pg_work *work = add_up();
    ck_assert(rank == 1 || pg_work_is_on_stream(work));
    OK(pg_work_wait_stream(work, NULL));
    return work;
}

/* The group's own stream is free, so its messages can pass. */
GROUP_TEST(a_group_does_not_wait_for_the_default_stream, on_fresh_group)
{
    CUstream stream;
    CUdeviceptr on_device;
    void *gate;
    pg_work *work;
    DRIVER_OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    DRIVER_OK(cuMemHostAlloc, &gate, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    DRIVER_OK(cuMemHostGetDevicePointer, &on_device, gate, 0);
    OK(pg_group_set_stream(group, stream));
    int *const buffers[] = {plain, pooled}; /* the first makes the streams for staging */
    for (uint32_t i = 0; i < PGS_COUNT_OF(buffers); i++) {
        __atomic_store_n((uint32_t *)gate, 0, __ATOMIC_RELEASE);
        DRIVER_OK(cuStreamWaitValue32, NULL, on_device, i, CU_STREAM_WAIT_VALUE_GEQ);
        for (int from = 0; from < 2; from++) {
            OK(rank == from ? pg_isend(group, buffers[i], COUNT, PG_INT32, 1 - rank, 0, &work)
                            : pg_irecv(group, buffers[i], COUNT, PG_INT32, from, 0, &work));
            finish(work);
        }
        OK(pg_broadcast(group, buffers[i], COUNT, PG_INT32, 0, NULL));
    }
    __atomic_store_n((uint32_t *)gate, 1, __ATOMIC_RELEASE);
    DRIVER_OK(cuStreamSynchronize, NULL);
}

GROUP_TEST(mpi_does_not_wait_for_a_pending_collective, on_fresh_group)
{
    int seen[COUNT];
    prove_nccl();
    if (rank == 1)
        MPI_Recv(seen, COUNT, MPI_INT, 1 - test_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pg_work *work = hold_default_stream();
    if (rank == 0)
        MPI_Send(pooled, COUNT, MPI_INT, 1 - test_rank, 0, MPI_COMM_WORLD);
    finish(work);
}

GROUP_TEST(a_broadcast_outlives_the_roots_group, on_fresh_group)
{
    int values[COUNT];
    prove_nccl();
    for (int round = 0; round < 2; round++) { /* only the second is without a vote */
        for (int i = 0; i < COUNT; i++)
            values[i] = rank == 0 ? round : -1;
        device_copy(plain, values, BYTES);
        if (rank == 1)
            sleep_for(0.3 * round);
        OK(pg_broadcast(group, plain, COUNT, PG_INT32, 0, NULL));
    }
    OK(pg_group_destroy(group));
    group = NULL;
    device_copy(values, plain, BYTES);
    ck_assert_int_eq(values[COUNT - 1], 1);
}

static Suite *make_suite(void)
{
    device_use(test_rank);
    plain = device_alloc(ON_DEVICE, BYTES);
    pooled = device_alloc(IN_POOL, BYTES);
    Suite *suite = suite_create("late peer");
    TCase *pool = test_case(suite, "pool");
    tcase_add_test(pool, a_group_does_not_wait_for_the_default_stream);
    if (threaded)
        tcase_add_test(pool, mpi_does_not_wait_for_a_pending_collective);
    tcase_add_test(test_case(suite, "end"), a_broadcast_outlives_the_roots_group);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
