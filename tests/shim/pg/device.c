/* Device buffers and streams, on a real GPU or on the stand-in driver. --path=nccl expects
 * NCCL wherever pgshim runs the collective itself. */
#include <stdlib.h>

#include "tests/gpu/device.h"
#include "tests/shim/pg/support.h"

#define COUNT 70000 /* ints in one block */
#define BYTES (COUNT * sizeof(int))

static CUstream stream;
static int *pinned; /* room for one block of each rank */

static CUdeviceptr address(const void *memory)
{
    return (CUdeviceptr)(uintptr_t)memory;
}

/* Zeroed at once; holds `value` only when the stream has got that far. */
static int *queue_filling(enum device_kind kind, int blocks, int value)
{
    size_t count = (size_t)blocks * COUNT;
    int *buffer = device_alloc(kind, count * sizeof(int));
    memset(pinned, 0, count * sizeof(int));
    device_copy(buffer, pinned, count * sizeof(int));
    for (size_t i = 0; i < count; i++)
        pinned[i] = value;
    DRIVER_OK(cuMemcpyAsync, address(buffer), address(pinned), count * sizeof(int), stream);
    return buffer;
}

static void expect_block(const int *block, int value)
{
    static int seen[COUNT];
    device_copy(seen, block, BYTES);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_msg(seen[i] == value, "element %zu is %d, not %d", i, seen[i], value);
}

static bool over_nccl(bool asynchronous)
{
    const char *path = expected_path(asynchronous);
    return path && strcmp(path, "nccl") == 0;
}

#define ASSERT_DEVICE_PATH(call, asynchronous, statement)                                     \
    ASSERT_PATH(call, expected_path(asynchronous), over_nccl(asynchronous) ? NULL : "staged", \
                statement)

GROUP_TEST(collectives_follow_the_stream, on_fresh_group)
{
    OK(pg_group_set_stream(group, stream));
    for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
        pg_work *work = NULL;
        pg_work **handle = asynchronous ? &work : NULL;
        int *out = device_alloc(ON_DEVICE, (size_t)size * BYTES);
        int *in = queue_filling(ON_DEVICE, size, rank + 1);
        ASSERT_DEVICE_PATH("pg_alltoall", asynchronous, {
            OK(pg_alltoall(group, in, out, COUNT, PG_INT32, handle));
            finish(work);
        });
        for (int from = 0; from < size; from++)
            expect_block(out + (size_t)from * COUNT, from + 1);

        int *own = in + (size_t)rank * COUNT;
        ASSERT_DEVICE_PATH("pg_reduce_scatter", asynchronous, {
            OK(pg_reduce_scatter(group, in, own, COUNT, PG_INT32, PG_SUM, handle));
            finish(work);
        });
        expect_block(own, size * (size + 1) / 2);
        device_free(ON_DEVICE, in);

        /* What the stream still has to write must not land on top of the result. */
        in = queue_filling(ON_DEVICE, 1, 10 + rank);
        ASSERT_DEVICE_PATH("pg_broadcast", asynchronous, {
            OK(pg_broadcast(group, in, COUNT, PG_INT32, 1, handle));
            finish(work);
        });
        DRIVER_OK(cuStreamSynchronize, stream);
        expect_block(in, 11);
        device_free(ON_DEVICE, in);
        device_free(ON_DEVICE, out);
    }
}

GROUP_TEST(host_and_device_mix, on_fresh_group)
{
    enum device_kind kind = rank == 0 ? IN_PINNED : ON_DEVICE;
    OK(pg_group_set_stream(group, stream));
    for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
        pg_work *work = NULL;
        int *values = queue_filling(kind, 1, 3 * size);
        OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_AVG,
                        asynchronous ? &work : NULL));
        finish(work);
        expect_block(values, 3 * size);
        device_free(kind, values);
    }
}

/* The host message is sent later, and must not overtake the one that waits for the stream. */
GROUP_TEST(messages_keep_their_order, on_fresh_group)
{
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    pg_work *sends[2];
    pg_envelope envelope;
    int *out = device_alloc(ON_DEVICE, BYTES);
    int *in = queue_filling(ON_DEVICE, 1, rank + 1);
    OK(pg_group_set_stream(group, stream));
    OK(pg_isend(group, in, COUNT, PG_INT32, next, 0, &sends[0]));
    OK(pg_group_set_stream(group, NULL));
    const int small = -5;
    OK(pg_isend(group, &small, 1, PG_INT32, next, 0, &sends[1]));

    ASSERT_PATH("pg_recv", test_message_path(), "staged",
                OK(pg_recv(group, out, COUNT, PG_INT32, PG_ANY_SOURCE, 0, &envelope)));
    ck_assert(envelope.source == previous && envelope.count == COUNT);
    expect_block(out, previous + 1);

    int first_two[2];
    pg_work *receive;
    OK(pg_irecv(group, out, COUNT, PG_INT32, previous, PG_ANY_TAG, &receive));
    finish(receive);
    device_copy(first_two, out, sizeof first_two);
    ck_assert(first_two[0] == -5 && first_two[1] == previous + 1);
    finish(sends[0]);
    finish(sends[1]);

    OK(pg_sendrecv(group, in, COUNT, next, 1, in, COUNT, previous, 1, PG_INT32, NULL));
    expect_block(in, previous + 1);
    device_free(ON_DEVICE, in);
    device_free(ON_DEVICE, out);
}

/* The stream stands still until this thread lets it go, so a call that blocked would hang. */
GROUP_TEST(a_call_does_not_wait_for_the_stream, on_fresh_group)
{
    void *word;
    DRIVER_OK(cuMemHostAlloc, &word, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    uint32_t *go = word;
    CUdeviceptr go_on_device;
    *go = 0;
    DRIVER_OK(cuMemHostGetDevicePointer, &go_on_device, go, 0);
    CUstream reader;
    DRIVER_OK(cuStreamCreate, &reader, CU_STREAM_NON_BLOCKING);
    int *result = device_alloc(IN_PINNED, BYTES);
    int *values = queue_filling(ON_DEVICE, 1, 1);
    DRIVER_OK(cuStreamWaitValue32, stream, go_on_device, 1, CU_STREAM_WAIT_VALUE_GEQ);

    pg_work *work;
    OK(pg_group_set_stream(group, stream));
    OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, &work));
    RETURNS(PG_ERR_TIMEOUT, "waiting for the device", pg_work_wait_for(work, 0.01));
    __atomic_store_n(go, 1, __ATOMIC_RELEASE);
    OK(pg_work_wait_stream(work, reader));
    DRIVER_OK(cuMemcpyAsync, address(result), address(values), BYTES, reader);
    DRIVER_OK(cuStreamSynchronize, reader);
    expect_block(result, size);

    finish(work);
    DRIVER_OK(cuStreamDestroy, reader);
    device_free(ON_DEVICE, values);
    device_free(IN_PINNED, result);
    DRIVER_OK(cuMemFreeHost, word);
}

/* A free may wait for every stream, and keep other threads out of the driver meanwhile. */
GROUP_TEST(no_stream_waits_for_work_that_is_yet_to_be_queued, on_fresh_group)
{
    int *values = queue_filling(ON_DEVICE, 1, 1);
    void *other = device_alloc(ON_DEVICE, 1);
    pg_work *work;
    OK(pg_group_set_stream(group, stream));
    if (rank == 1)
        sleep_for(0.05);
    OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, &work));
    OK(pg_work_wait_stream(work, stream));
    device_free(ON_DEVICE, other);
    finish(work);
    expect_block(values, size);
    device_free(ON_DEVICE, values);
}

/* The other ranks give up instead of making the call. */
GROUP_TEST(a_stream_is_not_let_past_a_failure, on_fresh_group)
{
    int *values = queue_filling(ON_DEVICE, 1, 1);
    pg_work *work = NULL;
    OK(pg_group_set_stream(group, stream));
    OK(pg_group_set_timeout(group, 0.05));
    if (rank == 0) {
        OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, &work));
        RETURNS(PG_ERR_TIMEOUT, "waiting for", pg_work_wait_stream(work, stream));
    }
    meet();
    OK(pg_group_set_timeout(group, 60));
    if (rank == 0)
        RETURNS(PG_ERR_PEER, "rank", pg_work_wait(work));
    else
        OK(pg_group_abort(group));
    if (rank == 0)
        RETURNS(PG_ERR_PEER, "rank", pg_work_wait_stream(work, stream));
    pg_work_free(work);
    OK(pg_group_destroy(group));
    group = NULL;
    DRIVER_OK(cuStreamSynchronize, stream);
    device_free(ON_DEVICE, values);
}

/* No graph can hold what the CPU does in staging or voting. */
GROUP_TEST(a_capture_is_refused_and_survives, on_fresh_group)
{
    int *values = queue_filling(ON_DEVICE, 1, 1);
    pg_work *work;
    CUgraph graph;
    OK(pg_group_set_stream(group, stream));
    DRIVER_OK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    RETURNS(PG_ERR_INVALID, "CUDA graph",
            pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, &work));
    ck_assert_ptr_null(work);
    RETURNS(PG_ERR_INVALID, "CUDA graph",
            pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, NULL));
    RETURNS(PG_ERR_INVALID, "CUDA graph", pg_isend(group, values, COUNT, PG_INT32, 0, 0, &work));
    DRIVER_OK(cuStreamEndCapture, stream, &graph);
    DRIVER_OK(cuGraphDestroy, graph);
    OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, NULL));
    expect_block(values, size);
    device_free(ON_DEVICE, values);
}

/* Its polls, on any thread, are among the calls that a capture prohibits. */
GROUP_TEST(work_goes_on_beside_a_capture, on_fresh_group)
{
    int *values = queue_filling(ON_DEVICE, 1, 1);
    CUstream captured;
    CUgraph graph;
    pg_work *work;
    OK(pg_group_set_stream(group, stream));
    OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_MAX, NULL));
    DRIVER_OK(cuStreamCreate, &captured, 0);
    DRIVER_OK(cuStreamBeginCapture, captured, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(pg_allreduce(group, values, values, COUNT, PG_INT32, PG_SUM, &work));
    finish(work);

    /* The default stream would wait for that one. */
    OK(pg_group_set_stream(group, NULL));
    RETURNS(PG_ERR_INVALID, "CUDA graph", pg_broadcast(group, values, COUNT, PG_INT32, 0, NULL));
    DRIVER_OK(cuStreamEndCapture, captured, &graph);
    DRIVER_OK(cuGraphDestroy, graph);
    DRIVER_OK(cuStreamDestroy, captured);
    expect_block(values, size);
    device_free(ON_DEVICE, values);
}

GROUP_TEST(a_failure_reaches_every_rank, on_fresh_group)
{
    int *values = device_alloc(ON_DEVICE, BYTES);
    pg_work *work;
    if (rank == 0)
        device_fail("cuEventRecord", 1);
    pg_status status = pg_allreduce(group, values, values, COUNT, PG_INT32, PG_MAX, &work);
    RETURNS(rank == 0 ? PG_ERR_DEVICE : PG_ERR_PEER, rank == 0 ? "cuEventRecord" : "rank",
            work ? pg_work_wait(work) : status);
    pg_work_free(work);
    OK(pg_group_destroy(group));
    group = NULL;
    device_free(ON_DEVICE, values);
}

/* Rank 0's kernel runs, and is aborted with its block overwritten. */
GROUP_TEST(a_broken_transport_spares_the_own_block, on_fresh_group)
{
    OK(pg_group_set_stream(group, stream));
    int *values = queue_filling(ON_DEVICE, size, rank + 1);
    int *own = values + (size_t)rank * COUNT;
    device_fail("connect", rank == 1);
    OK(pg_reduce_scatter(group, values, own, COUNT, PG_INT32, PG_SUM, NULL));
    ck_assert(rank != 1 || device_failed());
    expect_block(own, size * (size + 1) / 2);
    device_free(ON_DEVICE, values);
}

static void append_digit(const void *in, void *inout, size_t count, void *context)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        ((int *)inout)[i] += 10 * ((const int *)in)[i];
}

/* NCCL has neither. */
GROUP_TEST(scans_and_user_ops_are_staged, on_fresh_group)
{
    pg_op op;
    OK(pg_op_create(append_digit, NULL, PG_INT32, NULL, &op));
    OK(pg_group_set_stream(group, stream));
    for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
        pg_work *work = NULL;
        int *values = queue_filling(ON_DEVICE, 1, 1);
        ASSERT_PATH("pg_exscan", NULL, "staged", {
            OK(pg_exscan(group, values, values, COUNT, PG_INT32, PG_SUM,
                         asynchronous ? &work : NULL));
            finish(work);
        });
        expect_block(values, rank > 0 ? rank : 1);
        ASSERT_PATH("pg_allreduce", NULL, "staged", {
            OK(pg_allreduce(group, values, values, COUNT, PG_INT32, op,
                            asynchronous ? &work : NULL));
            finish(work);
        });
        int digits = 1;
        for (int from = 1; from < size; from++)
            digits = 10 * digits + from;
        expect_block(values, digits);
        device_free(ON_DEVICE, values);
    }
    OK(pg_op_free(op));
}

static Suite *make_suite(void)
{
    device_use(test_rank);
    DRIVER_OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    pinned = device_alloc(IN_PINNED, (size_t)test_size * BYTES);
    Suite *suite = suite_create("pg on devices");
    TCase *tests = test_case(suite, "collectives");
    tcase_add_test(tests, collectives_follow_the_stream);
    tcase_add_test(tests, host_and_device_mix);
    tcase_add_test(tests, scans_and_user_ops_are_staged);
    if (threaded)
        tcase_add_test(tests, a_call_does_not_wait_for_the_stream);
    if (device_is_standin())
        tcase_add_test(tests, a_failure_reaches_every_rank);
    if (device_is_standin() && over_nccl(false))
        tcase_add_test(tests, a_broken_transport_spares_the_own_block);
    tcase_add_test(test_case(suite, "free"), no_stream_waits_for_work_that_is_yet_to_be_queued);
    if (threaded)
        tcase_add_test(test_case(suite, "failure"), a_stream_is_not_let_past_a_failure);
    tcase_add_test(test_case(suite, "capture"), a_capture_is_refused_and_survives);
    tcase_add_test(test_case(suite, "beside"), work_goes_on_beside_a_capture);
    tcase_add_test(test_case(suite, "messages"), messages_keep_their_order);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
