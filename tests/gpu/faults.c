/* Makes each call of the driver and of NCCL fail in turn, on the stand-ins. Every operation must
 * end on all ranks, with right data or with an error, and test_gpu_main finds what was leaked.
 *
 * The case "nccl" needs PGSHIM_NCCL=on; "reduction" needs it off, and must end the job. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/memories.h"

#define COUNT 20000

static int *input, *output;

static void set_up(void)
{
    input = device_ints(COUNT * test_size, test_rank);
    output = device_ints(COUNT * test_size, -1);
}

static void tear_down(void)
{
    free_ints(input);
    free_ints(output);
}

/* Returns MPI's code, having checked the output if that is success. */
typedef int operation(MPI_Comm comm);

static const char *failed;

static int disarm(int code)
{
    failed = device_failed();
    device_fail(NULL, 0);
    return code;
}

static int alltoall(MPI_Comm comm)
{
    int code = disarm(MPI_Alltoall(input, COUNT, MPI_INT, output, COUNT, MPI_INT, comm));
    for (int rank = 0; rank < test_size && code == MPI_SUCCESS; rank++)
        assert_ints(output + rank * COUNT, COUNT, rank + test_rank * COUNT);
    return code;
}

static int allreduce(MPI_Comm comm)
{
    int code = disarm(MPI_Allreduce(input, output, COUNT, MPI_INT, MPI_MAX, comm));
    if (code == MPI_SUCCESS)
        assert_ints(output, COUNT, test_size - 1);
    return code;
}

static int bcast(MPI_Comm comm)
{
    int code = disarm(MPI_Bcast(test_rank ? output : input, COUNT, MPI_INT, 0, comm));
    if (code == MPI_SUCCESS && test_rank)
        assert_ints(output, COUNT, 0);
    return code;
}

static int allgather(MPI_Comm comm)
{
    int code = disarm(MPI_Allgather(input, COUNT, MPI_INT, output, COUNT, MPI_INT, comm));
    for (int rank = 0; rank < test_size && code == MPI_SUCCESS; rank++)
        assert_ints(output + rank * COUNT, COUNT, rank);
    return code;
}

static int reduce(MPI_Comm comm)
{
    int code = disarm(MPI_Reduce(input, output, COUNT, MPI_INT, MPI_MAX, 0, comm));
    if (code == MPI_SUCCESS && test_rank == 0)
        assert_ints(output, COUNT, test_size - 1);
    return code;
}

static int reduce_scatter(MPI_Comm comm)
{
    int code = disarm(MPI_Reduce_scatter_block(input, output, COUNT, MPI_INT, MPI_MAX, comm));
    if (code == MPI_SUCCESS)
        assert_ints(output, COUNT, test_size - 1 + test_rank * COUNT);
    return code;
}

/* To this rank itself, with a stride. A call that fails to start leaves nothing to wait for. */
static int message(MPI_Comm comm)
{
    MPI_Datatype rows;
    MPI_Type_vector(4, 100, 150, MPI_INT, &rows);
    MPI_Type_commit(&rows);
    MPI_Request request;
    int code = MPI_Irecv(output, 400, MPI_INT, test_rank, 0, comm, &request);
    if (code == MPI_SUCCESS) {
        code = MPI_Send(input, 1, rows, test_rank, 0, comm);
        if (code != MPI_SUCCESS)
            MPI_Cancel(&request);
        int waited = MPI_Wait(&request, MPI_STATUS_IGNORE);
        code = code != MPI_SUCCESS ? code : waited;
    }
    disarm(code);
    for (int row = 0; row < 4 && code == MPI_SUCCESS; row++)
        assert_ints(output + 100 * row, 100, test_rank + 150 * row);
    MPI_Type_free(&rows);
    return code;
}

/* Returns whether the failure happened: the operation makes at least `nth` such calls. */
static bool try(operation *run, MPI_Comm comm, int victim, const char *function, size_t nth)
{
    int *blank = device_ints(COUNT * test_size, -1000000);
    device_copy(output, blank, COUNT * test_size * sizeof(int));
    free_ints(blank);
    CUcontext before = NULL;
    CUcontext after = NULL;
    DRIVER_OK(cuCtxGetCurrent, &before);

    test_context("call %zu of %s fails on rank %d", nth, function ? function : "any", victim);
    device_fail(function, test_rank == victim ? nth : 0);
    int code = run(comm);
    int happened = failed != NULL;
    if (failed)
        printf("%s: %s\n", failed, code == MPI_SUCCESS ? "recovered" : "an error");
    PMPI_Bcast(&happened, 1, MPI_INT, victim, MPI_COMM_WORLD);
    ck_assert(happened || code == MPI_SUCCESS);
    DRIVER_OK(cuCtxGetCurrent, &after);
    ck_assert_ptr_eq(after, before);
    return happened;
}

/* The polls vary in number, so these go by name. */
static const char *const nccl_start[] = {"cuCtxGetId",
                                         "cuDeviceGetUuid",
                                         "cuDeviceGetAttribute",
                                         "ncclGetUniqueId",
                                         "cuCtxGetStreamPriorityRange",
                                         "cuStreamCreateWithPriority",
                                         "ncclCommInitRankConfig",
                                         "ncclCommGetAsyncError"};
static const char *const nccl_run[] = {
    "cuPointerGetAttributes", "cuCtxPushCurrent", "cuCtxPopCurrent",
    "ncclGroupStart",         "ncclGroupEnd",     "ncclCommGetAsyncError",
    "cuEventRecord",          "cuEventQuery",     "kernel"};

static const struct {
    operation *run;
    const char *function;
} nccl_calls[] = {
    {allreduce, "ncclAllReduce"},         {reduce, "ncclReduce"}, {bcast, "ncclBroadcast"},
    {allgather, "ncclAllGather"},         {alltoall, "ncclSend"}, {alltoall, "ncclRecv"},
    {reduce_scatter, "ncclReduceScatter"}};

/* Whatever became of NCCL, the communicator must work afterwards. */
static void try_on_new_comm(operation *run, bool warm, int victim, const char *function)
{
    MPI_Comm comm = fresh_comm();
    if (warm) {
        uint64_t over_nccl = test_count(NULL, "nccl", NULL);
        ck_assert_int_eq(run(comm), MPI_SUCCESS);
        ck_assert_uint_gt(test_count(NULL, "nccl", NULL), over_nccl);
    }
    ck_assert(try(run, comm, victim, function, 1));
    ck_assert_int_eq(run(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
    while (device_log().nccl_comms > 0) /* a slow rank's is left to a thread */
        sched_yield();
}

START_TEST(while_nccl_starts)
{
    try_on_new_comm(allreduce, false, 0, nccl_start[_i]);
}
END_TEST

START_TEST(while_nccl_runs)
{
    try_on_new_comm(allreduce, true, _i % test_size, nccl_run[_i]);
}
END_TEST

START_TEST(in_each_nccl_collective)
{
    try_on_new_comm(nccl_calls[_i].run, true, _i % test_size, nccl_calls[_i].function);
}
END_TEST

START_TEST(an_asynchronous_error_is_the_calls)
{
    MPI_Comm comm = fresh_comm();
    ck_assert_int_eq(allreduce(comm), MPI_SUCCESS);
    device_fail("kernel", test_rank == 1);
    ck_assert_int_ne(allreduce(comm), MPI_SUCCESS);
    ASSERT_PATH("MPI_Allreduce", NULL, "no NCCL: it failed in an earlier call", allreduce(comm));
    MPI_Comm_free(&comm);
}
END_TEST

/* NCCL has started, and has run another kind of call, but cannot connect for this one. */
START_TEST(a_broken_transport_is_no_error)
{
    MPI_Comm comm = fresh_comm();
    ASSERT_PATH("MPI_Bcast", "nccl", NULL, MPI_Bcast(output, 1, MPI_INT, 0, comm));
    device_fail("connect", test_rank == _i % test_size);
    ASSERT_PATH(NULL, NULL, "no NCCL: it failed to start",
                ck_assert_int_eq(nccl_calls[_i].run(comm), MPI_SUCCESS));
    ck_assert(failed || test_rank != _i % test_size);
    MPI_Comm_free(&comm);
}
END_TEST

/* Rank 0's kernel runs, and is aborted with its input overwritten. */
START_TEST(a_broken_transport_spares_the_input_in_place)
{
    MPI_Comm comm = fresh_comm();
    int *values = device_ints(COUNT, 5 - test_rank);
    ASSERT_PATH("MPI_Allreduce", "nccl", NULL,
                MPI_Allreduce(input, output, 1, MPI_INT, MPI_MAX, comm));
    device_fail("connect", test_rank == 1);
    int code = disarm(MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_MAX, comm));
    ck_assert_int_eq(code, MPI_SUCCESS);
    ck_assert(failed || test_rank != 1);
    assert_ints(values, COUNT, 5);
    free_ints(values);
    MPI_Comm_free(&comm);
}
END_TEST

static void try_every_call(operation *run)
{
    MPI_Comm comm = fresh_comm();
    ck_assert_int_eq(run(comm), MPI_SUCCESS);
    size_t nth = 1;
    while (try(run, comm, (int)nth % test_size, NULL, nth))
        nth++;
    ck_assert_uint_gt(nth, 10);
    MPI_Comm_free(&comm);
}

START_TEST(in_a_pipeline)
{
    try_every_call(alltoall);
}
END_TEST

START_TEST(in_a_message)
{
    try_every_call(message);
}
END_TEST

static int *long_input;

/* Run with a pool that the message does not fit into. */
static int long_message(MPI_Comm comm)
{
    static int received[4 * COUNT];
    memset(received, 0, sizeof received);
    int code = disarm(MPI_Sendrecv(long_input, 4 * COUNT, MPI_INT, 0, 0, received, 4 * COUNT,
                                   MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    for (int i = 0; i < 4 * COUNT && code == MPI_SUCCESS; i++)
        ck_assert_int_eq(received[i], i);
    return code;
}

START_TEST(in_a_bounced_message)
{
    long_input = device_ints(4 * COUNT, 0);
    try_every_call(long_message);
    free_ints(long_input);
}
END_TEST

/* A new context has all its set-up ahead of it. */
START_TEST(in_the_first_call_of_a_context)
{
    MPI_Comm comm = fresh_comm();
    size_t nth = 1;
    for (bool happened = true; happened; nth++) {
        tear_down();
        DRIVER_OK(cuDevicePrimaryCtxReset, test_rank);
        device_use(test_rank);
        set_up();
        happened = try(message, comm, 0, NULL, nth);
        ck_assert_int_eq(message(comm), MPI_SUCCESS);
    }
    ck_assert_uint_gt(nth, 30);
    MPI_Comm_free(&comm);
}
END_TEST

START_TEST(in_reading_the_input_of_a_reduction)
{
    try(allreduce, fresh_comm(), 1, "cuMemcpyAsync", 1);
}
END_TEST

static TCase *fault_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_unchecked_fixture(tests, set_up, tear_down);
    return tests;
}

static Suite *make_suite(void)
{
    Suite *suite = suite_create("faults");
    TCase *nccl = fault_case(suite, "nccl");
    tcase_add_loop_test(nccl, while_nccl_starts, 0, PGS_COUNT_OF(nccl_start));
    tcase_add_loop_test(nccl, while_nccl_runs, 0, PGS_COUNT_OF(nccl_run));
    tcase_add_loop_test(nccl, in_each_nccl_collective, 0, PGS_COUNT_OF(nccl_calls));
    tcase_add_test(nccl, an_asynchronous_error_is_the_calls);
    tcase_add_loop_test(nccl, a_broken_transport_is_no_error, 0, PGS_COUNT_OF(nccl_calls));
    tcase_add_test(nccl, a_broken_transport_spares_the_input_in_place);
    tcase_add_test(fault_case(suite, "pipeline"), in_a_pipeline);
    tcase_add_test(fault_case(suite, "bounce"), in_a_bounced_message);
    TCase *messages = fault_case(suite, "messages");
    tcase_add_test(messages, in_a_message);
    tcase_add_test(messages, in_the_first_call_of_a_context);
    tcase_add_test(fault_case(suite, "reduction"), in_reading_the_input_of_a_reduction);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
