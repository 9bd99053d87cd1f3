/* Groups in stream order, over NCCL. The case "follower" must end the job, unless
 * PGSHIM_ON_TIMEOUT=warn is set. */
#include <stdlib.h>

#include "tests/gpu/device.h"
#include "tests/shim/pg/support.h"

#define COUNT 1000 /* ints in one block, which only stream order gives to NCCL */
#define BYTES (COUNT * sizeof(int))

static CUstream stream, other_stream;
static int *in, *out; /* a block for each rank */
static uint32_t *gate;

static CUdeviceptr address(const void *memory)
{
    return (CUdeviceptr)(uintptr_t)memory;
}

static void fill(int *buffer, int value)
{
    size_t count = (size_t)test_size * COUNT;
    int *values = test_alloc(count * sizeof(int));
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    device_copy(buffer, values, count * sizeof(int));
    free(values);
}

static void expect_block(const int *buffer, int block, int value)
{
    int seen[COUNT];
    device_copy(seen, buffer + (size_t)block * COUNT, BYTES);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_msg(seen[i] == value, "element %zu is %d, not %d", i, seen[i], value);
}

static pg_work *add_up(pg_group *among, int *values)
{
    pg_work *work;
    OK(pg_allreduce(among, values, values, COUNT, PG_INT32, PG_SUM, &work));
    return work;
}

/* The first call of a kind and size proves NCCL, and has ended when it returns. */
static void warm_up(pg_group *which)
{
    bool done = false;
    OK(pg_group_set_stream(which, stream));
    OK(pg_group_set_stream_order(which, true));
    ck_assert(pg_group_stream_order(which));
    pg_work *work = add_up(which, in);
    ck_assert(!pg_work_is_on_stream(work));
    OK(pg_work_test(work, &done));
    ck_assert(done);
    finish(work);
    fill(in, 1);
    fill(out, 0);
}

/* Until open_gate, nothing on the stream runs, and nothing may be freed or created. */
static void close_gate(void)
{
    CUdeviceptr on_device;
    *gate = 0;
    DRIVER_OK(cuMemHostGetDevicePointer, &on_device, gate, 0);
    DRIVER_OK(cuStreamWaitValue32, stream, on_device, 1, CU_STREAM_WAIT_VALUE_GEQ);
}

static void open_gate(void)
{
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}

/* Rank 0 is through all its calls before its stream moves, and before any peer makes one. */
GROUP_TEST(the_cpu_waits_for_neither_the_gpu_nor_the_peers, on_fresh_group)
{
    pg_work *works[3];
    warm_up(group);
    uint64_t before = test_count("pg_allreduce", "nccl", "stream order");
    close_gate();
    if (rank != 0)
        meet();
    for (int i = 0; i < 3; i++) {
        DRIVER_OK(cuMemcpyAsync, address(out), address(in), BYTES, stream);
        works[i] = add_up(group, out);
        ck_assert(pg_work_is_on_stream(works[i]));
        OK(pg_work_wait_stream(works[i], stream));
        DRIVER_OK(cuMemcpyAsync, address(in), address(out), BYTES, stream);
    }
    if (rank == 0)
        meet();
    open_gate();
    DRIVER_OK(cuStreamSynchronize, stream);
    expect_block(in, 0, size * size * size);
    for (int i = 0; i < 3; i++)
        finish(works[i]);
    ck_assert_uint_eq(test_count("pg_allreduce", "nccl", "stream order") - before, 3);
}

#define STREAMED(name, ...)                                        \
    for (int turn = 0; turn < 3; turn++) {                         \
        pg_work *work = NULL;                                      \
        fill(in, rank + 1);                                        \
        fill(out, 0);                                              \
        ASSERT_PATH(#name, "nccl", turn ? "stream order" : NULL, { \
            OK(name(group, __VA_ARGS__, turn < 2 ? &work : NULL)); \
            finish(work);                                          \
        });                                                        \
    }

GROUP_TEST(each_collective, on_fresh_group)
{
    const int sum = size * (size + 1) / 2;
    size_t counts[8] = {0};
    ck_assert_int_le(size, PGS_COUNT_OF(counts));
    warm_up(group);
    STREAMED(pg_broadcast, in, COUNT, PG_INT32, 1)
    expect_block(in, 0, 2);
    STREAMED(pg_reduce, in, out, COUNT, PG_INT32, PG_SUM, 1)
    expect_block(out, 0, rank == 1 ? sum : 0);
    STREAMED(pg_reduce_scatter, in, in + (size_t)rank * COUNT, COUNT, PG_INT32, PG_SUM)
    expect_block(in, rank, sum);
    STREAMED(pg_allgather, in, out, COUNT, PG_INT32)
    expect_block(out, size - 1, size);
    STREAMED(pg_gather, in, out, COUNT, PG_INT32, 0)
    expect_block(out, 1, rank == 0 ? 2 : 0);
    STREAMED(pg_scatter, in, out, COUNT, PG_INT32, 1)
    expect_block(out, 0, 2);
    STREAMED(pg_alltoall, in, out, COUNT, PG_INT32)
    expect_block(out, 1, 2);

    /* Only ranks 0 and 1 have any data, for each other. */
    if (rank < 2)
        counts[1 - rank] = COUNT;
    STREAMED(pg_alltoallv, in, counts, NULL, out, counts, NULL, PG_INT32)
    expect_block(out, 0, rank < 2 ? 2 - rank : 0);
}

GROUP_TEST(groups_and_other_calls_in_turn, on_fresh_group)
{
    pg_group *second;
    pg_work *works[20];
    OK(pg_group_split(group, 0, -rank, NULL, &second));
    warm_up(group);
    warm_up(second);
    fill(out, 1);
    for (int i = 0; i < 20; i++)
        if (i % 5 == 4)
            OK(pg_barrier(group, &works[i]));
        else
            works[i] = i % 2 ? add_up(second, out) : add_up(group, in);
    OK(pg_work_wait_all(works, 20, 60));
    int power = size * size * size * size;
    expect_block(in, 0, power * power);
    expect_block(out, 0, power * power);
    for (int i = 0; i < 20; i++)
        finish(works[i]);
    OK(pg_group_destroy(second));
}

/* Rank 0's call in stream order waits for peers that make theirs only after the MPI call. */
GROUP_TEST(a_voted_call_does_not_wait_behind_it, on_fresh_group)
{
    const int count = 1 << 20;
    int *values = device_alloc(ON_DEVICE, count * sizeof(int));
    ASSERT_PATH("MPI_Allreduce", "nccl", NULL,
                MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    warm_up(group);
    pg_work *work = rank == 0 ? add_up(group, in) : NULL;
    ASSERT_PATH("MPI_Allreduce", NULL, "no NCCL: busy with calls in stream order",
                MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    finish(work ? work : add_up(group, in));
    expect_block(in, 0, size);
    device_free(ON_DEVICE, values);
}

GROUP_TEST(a_broken_promise_is_refused, on_fresh_group)
{
    int on_host[COUNT] = {0};
    pg_work *work;
    warm_up(group);
    RETURNS(PG_ERR_INVALID, "device memory only",
            pg_allreduce(group, on_host, in, COUNT, PG_INT32, PG_SUM, &work));
    RETURNS(PG_ERR_INVALID, "in place", pg_alltoall(group, in, in, COUNT, PG_INT32, NULL));
    if (device_count() > 1) {
        device_use(test_rank + 1);
        int *elsewhere = device_alloc(ON_DEVICE, BYTES);
        RETURNS(PG_ERR_INVALID, "GPU and context",
                pg_allreduce(group, elsewhere, elsewhere, COUNT, PG_INT32, PG_SUM, &work));
        device_free(ON_DEVICE, elsewhere);
        device_use(test_rank);
    }
    finish(add_up(group, in));
    expect_block(in, 0, size);

    /* NCCL lacks the op, and a group that is not in stream order takes any memory. */
    ASSERT_PATH("pg_allreduce", NULL, "staged",
                OK(pg_allreduce(group, in, in, COUNT, PG_INT32, PG_BAND, NULL)));
    OK(pg_group_set_stream_order(group, false));
    OK(pg_allreduce(group, on_host, on_host, COUNT, PG_INT32, PG_SUM, NULL));
}

/* The graph forks for a reader of the result, and joins again. */
GROUP_TEST(a_graph_holds_the_collective, on_fresh_group)
{
    CUgraph graph;
    CUgraphExec executable;
    CUevent event;
    pg_work *work;
    warm_up(group);
    DRIVER_OK(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    DRIVER_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    DRIVER_OK(cuEventRecord, event, stream);
    DRIVER_OK(cuStreamWaitEvent, other_stream, event, 0);
    RETURNS(PG_ERR_INVALID, "once outside it", pg_broadcast(group, in, COUNT, PG_INT32, 0, &work));
    RETURNS(PG_ERR_INVALID, "blocking call",
            pg_allreduce(group, in, in, COUNT, PG_INT32, PG_SUM, NULL));
    work = add_up(group, in);
    OK(pg_work_wait_stream(work, other_stream));
    finish(work);
    DRIVER_OK(cuMemcpyAsync, address(out), address(in), BYTES, other_stream);
    DRIVER_OK(cuEventRecord, event, other_stream);
    DRIVER_OK(cuStreamWaitEvent, stream, event, 0);
    OK(pg_group_set_stream(group, NULL));
    RETURNS(PG_ERR_INVALID, "on its stream too",
            pg_allreduce(group, in, in, COUNT, PG_INT32, PG_SUM, &work));
    OK(pg_group_set_stream(group, stream));
    DRIVER_OK(cuStreamEndCapture, stream, &graph);
    expect_block(in, 0, 1);

    DRIVER_OK(cuGraphInstantiateWithFlags, &executable, graph, 0);
    for (int launch = 0; launch < 2; launch++)
        DRIVER_OK(cuGraphLaunch, executable, stream);
    DRIVER_OK(cuStreamSynchronize, stream);
    expect_block(out, 0, size * size);
    finish(add_up(group, in));
    expect_block(in, 0, size * size * size);
    DRIVER_OK(cuGraphExecDestroy, executable);
    DRIVER_OK(cuGraphDestroy, graph);
    DRIVER_OK(cuEventDestroy, event);
}

/* Only rank 0 makes the call. */
static pg_work *call_alone(double timeout)
{
    warm_up(group);
    OK(pg_group_set_timeout(group, timeout));
    return rank == 0 ? add_up(group, in) : NULL;
}

static void end_failed_group(pg_work *work)
{
    pg_work_free(work);
    meet();
    OK(pg_group_set_timeout(group, 60));
    OK(pg_group_destroy(group));
    group = NULL;
}

GROUP_TEST(a_timeout_is_the_works_error, on_fresh_group)
{
    pg_work *work = call_alone(0.05);
    if (work) {
        RETURNS(PG_ERR_PEER, "timed out after 0.05 s in NCCL", pg_work_wait_for(work, 60));
        RETURNS(PG_ERR_PEER, "timed out", pg_work_wait_stream(work, stream));
    }
    end_failed_group(work);
}

GROUP_TEST(an_abort_lets_the_stream_go, on_fresh_group)
{
    pg_work *work = call_alone(60);
    if (work) {
        OK(pg_work_wait_stream(work, stream));
        OK(pg_group_abort(group));
        DRIVER_OK(cuStreamSynchronize, stream);
        RETURNS(PG_ERR_GROUP_FAILED, "pg_group_abort", pg_work_wait(work));
    }
    end_failed_group(work);
}

GROUP_TEST(a_failure_of_nccl_reaches_every_rank, on_fresh_group)
{
    warm_up(group);
    device_fail("kernel", rank == 0);
    pg_work *work = add_up(group, in);
    RETURNS(rank == 0 ? PG_ERR_DEVICE : PG_ERR_PEER, rank == 0 ? "NCCL" : "rank",
            pg_work_wait(work));
    end_failed_group(work);
}

/* The program makes no further call that could tell it of the failure. */
GROUP_TEST(a_waiting_stream_is_not_let_past_a_failure, on_fresh_group)
{
    pg_work *work = call_alone(0.5);
    if (work) {
        OK(pg_work_wait_stream(work, stream));
        DRIVER_OK(cuStreamSynchronize, stream);
        RETURNS(PG_ERR_PEER, "timed out", pg_work_wait_for(work, 60));
        RETURNS(PG_ERR_GROUP_FAILED, "timed out", pg_barrier(group, NULL));
    }
    end_failed_group(work);
}

/* Where NCCL turns out not to work, calls are staged and no longer keep the caller. */
GROUP_TEST(without_nccl_calls_are_staged, on_fresh_group)
{
    OK(pg_group_set_stream(group, stream));
    OK(pg_group_set_stream_order(group, true));
    finish(add_up(group, in));
    fill(in, 1);
    close_gate();
    pg_work *work = NULL;
    ASSERT_PATH("pg_allreduce", NULL, "staged", {
        work = add_up(group, in);
        ck_assert(!pg_work_is_on_stream(work));
        open_gate();
        OK(pg_work_wait_stream(work, stream));
    });
    finish(work);
    expect_block(in, 0, size);
}

static Suite *make_suite(void)
{
    void *word;
    device_use((int)test_number("device", test_rank));
    DRIVER_OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    DRIVER_OK(cuStreamCreate, &other_stream, CU_STREAM_NON_BLOCKING);
    DRIVER_OK(cuMemHostAlloc, &word, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP);
    gate = word;
    in = device_alloc(ON_DEVICE, (size_t)test_size * BYTES);
    out = device_alloc(ON_DEVICE, (size_t)test_size * BYTES);

    Suite *suite = suite_create("stream order");
    TCase *tests = test_case(suite, "calls");
    tcase_add_test(tests, each_collective);
    tcase_add_test(tests, groups_and_other_calls_in_turn);
    tcase_add_test(tests, a_broken_promise_is_refused);
    tcase_add_test(tests, a_graph_holds_the_collective);
    if (threaded)
        tcase_add_test(tests, the_cpu_waits_for_neither_the_gpu_nor_the_peers);
    tcase_add_test(test_case(suite, "voted"), a_voted_call_does_not_wait_behind_it);
    TCase *failures = test_case(suite, "failures");
    tcase_add_test(failures, a_timeout_is_the_works_error);
    tcase_add_test(failures, an_abort_lets_the_stream_go);
    if (device_is_standin())
        tcase_add_test(failures, a_failure_of_nccl_reaches_every_rank);
    tcase_add_test(test_case(suite, "follower"), a_waiting_stream_is_not_let_past_a_failure);
    tcase_add_test(test_case(suite, "staged"), without_nccl_calls_are_staged);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
