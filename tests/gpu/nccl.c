/* Collectives over NCCL, and the votes against it. Each rank needs a GPU of its own.
 *
 *   forced   needs PGSHIM_NCCL=on, and so do mixed, free and threads
 *   chosen   --link names the link that the report must show
 *   many     needs PGSHIM_NCCL=auto, and a machine on which NCCL pays
 *   refused  --reason is why the report must say that the call was staged */
#include <pthread.h>
#include <stdlib.h>

#include "gpu/allowance.h"
#include "gpu/model.h"
#include "tests/gpu/memories.h"

#define LARGE (1 << 18)

static void check_on_nccl(struct call call)
{
    call.path = "nccl";
    call_check(&call);
}

static void check_staged(struct call call, const char *reason)
{
    uint64_t over_nccl = test_count(NULL, "nccl", NULL);
    call.detail = reason;
    call_check(&call);
    ck_assert_int_eq(test_count(NULL, "nccl", NULL), over_nccl);
}

START_TEST(each_collective)
{
    static const int sizes[] = {1, 1001, 70001};
    bool has_in_place = !pgs_coll_is_personalized(_i) || _i == PGS_SCATTER;
    for (size_t i = 0; i < 2 * PGS_COUNT_OF(sizes); i++) {
        struct call call = device_call(_i, MPI_COMM_WORLD, sizes[i / 2]);
        call.root = (int)(i / 2 + i) % test_size;
        call.in_place = i % 2;
        if (pgs_coll_is_ragged(_i) && i < 2)
            call_check(&call); /* every block may be empty */
        else if ((PGS_NCCL_COLLS & PGS_COLL_BIT(_i)) && (has_in_place || !call.in_place))
            check_on_nccl(call);
        else
            check_staged(call, NULL);
    }
}
END_TEST

START_TEST(each_type_and_op)
{
    struct unit unit = unit_at(_i);
    bool is_complex = unit.elem == PGS_COMPLEX_F32 || unit.elem == PGS_COMPLEX_F64;
    bool has_type = unit.elem != PGS_I16 && unit.elem != PGS_U16 && unit.elem != PGS_BOOL &&
                    unit.elem != PGS_LONG_DOUBLE && unit.elem != PGS_COMPLEX_LONG_DOUBLE;
    for (enum pgs_operator op = 0; op < PGS_OPERATORS; op++) {
        struct call call = device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 300);
        call.unit = unit;
        call.op = op;
        if (!(unit.ops & 1U << op))
            continue;
        if (has_type && op <= (is_complex ? PGS_SUM : PGS_MAX))
            check_on_nccl(call);
        else
            check_staged(call, NULL);
    }
}
END_TEST

START_TEST(managed_and_pool_memory)
{
    struct call call = device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 1000);
    call.send_memory = &managed_memory;
    call.recv_memory = &pool_memory;
    check_on_nccl(call);
}
END_TEST

START_TEST(derived_type_on_one_rank)
{
    struct call call = device_call(PGS_ALLGATHER, MPI_COMM_WORLD, 100 * SHAPE_MULTIPLE);
    if (test_rank == 0)
        call.recv_shape = SHAPE_VECTOR;
    check_staged(call, "no NCCL: derived datatype");
}
END_TEST

START_TEST(one_rank_moves_to_another_gpu)
{
    check_on_nccl(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 1000));
    if (test_rank == 0)
        device_use(1);
    check_staged(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 1000),
                 "no NCCL: some rank uses another GPU or context");
    device_use(test_rank);
    check_on_nccl(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 1000));
}
END_TEST

START_TEST(counts_that_differ_are_an_error)
{
    MPI_Comm comm = fresh_comm();
    check_on_nccl(device_call(PGS_ALLREDUCE, comm, 1000));
    int *values = device_ints(2000, 0);
    int code = MPI_Allreduce(MPI_IN_PLACE, values, 1000 + test_rank, MPI_INT, MPI_SUM, comm);
    ck_assert_int_ne(code, MPI_SUCCESS);

    /* Rank 0 takes its call for one without a vote, and the vote itself fails. */
    code = MPI_Allreduce(MPI_IN_PLACE, values, test_rank ? 1000 : 0, MPI_INT, MPI_SUM, comm);
    ck_assert_int_ne(code, MPI_SUCCESS);
    check_staged(device_call(PGS_GATHERV, comm, 100000), NULL);
    check_on_nccl(device_call(PGS_ALLREDUCE, comm, 1000));
    free_ints(values);
    MPI_Comm_free(&comm);
}
END_TEST

START_TEST(only_large_calls)
{
    check_staged(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, 100), "staged");
    struct call call = device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, LARGE);
    call.detail = test_option("link");
    check_on_nccl(call);
    call = device_call(PGS_ALLTOALL, MPI_COMM_WORLD, LARGE);
    if (test_option("staged-alltoall"))
        check_staged(call, "staged");
    else if (test_option("link"))
        check_on_nccl(call);
}
END_TEST

START_TEST(only_a_few_communicators)
{
    const char *const reason = "no NCCL: too many communicators";
    MPI_Comm comms[PGS_ALLOWED_CLIQUES];
    for (int i = 0; i < PGS_ALLOWED_CLIQUES; i++)
        check_on_nccl(device_call(PGS_ALLREDUCE, comms[i] = fresh_comm(), LARGE));
    check_staged(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, LARGE), reason);
    ck_assert_uint_eq(device_log().nccl_comms, PGS_ALLOWED_CLIQUES);

    /* A place is free now, but a further start must first be earned. */
    MPI_Comm_free(&comms[0]);
    check_staged(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, LARGE), reason);
    const int count = 64 * LARGE;
    int *values = device_ints(count, 0);
    const uint64_t before = test_count(NULL, "nccl", NULL);
    int calls = 0;
    for (; test_count(NULL, "nccl", NULL) == before; calls++) {
        ck_assert_int_lt(calls, 200);
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    ck_assert_int_gt(calls, 10);
    assert_ints(values, count, 0);
    free_ints(values);
    for (int i = 1; i < PGS_ALLOWED_CLIQUES; i++)
        MPI_Comm_free(&comms[i]);
}
END_TEST

START_TEST(one_rank_has_a_host_buffer)
{
    MPI_Comm comm = fresh_comm();
    for (int turn = 0; turn < 3; turn++) {
        struct call call = device_call(PGS_ALLREDUCE, comm, LARGE);
        bool on_host = test_rank == test_size - 1;
        if (on_host && turn != 1)
            call.send_memory = call.recv_memory = &heap_memory;
        if (turn == 1)
            check_on_nccl(call);
        else
            check_staged(call, on_host ? NULL : "no NCCL: some rank has a host buffer");
    }
    MPI_Comm_free(&comm);
}
END_TEST

/* Rank 1 enters the allreduce only once rank 0, which is inside it, has sent the whole message. */
START_TEST(large_message_across_an_allreduce)
{
    const int count = 16 << 20;
    int *message = test_rank < 2 ? device_ints(count, test_rank == 0 ? 7 : 0) : NULL;
    for (int waits_first = 0; waits_first <= 1; waits_first++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (test_rank == 0)
            MPI_Isend(message, count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        else if (test_rank == 1)
            MPI_Irecv(message, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        if (test_rank == 1 && waits_first)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_on_nccl(device_call(PGS_ALLREDUCE, MPI_COMM_WORLD, LARGE));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (message) {
        assert_ints(message, count, 7);
        free_ints(message);
    }
}
END_TEST

/* Hosts free a communicator without waiting, and programs count on that. */
START_TEST(freeing_does_not_wait_for_the_peers)
{
    MPI_Comm comm = fresh_comm();
    check_on_nccl(device_call(PGS_ALLREDUCE, comm, LARGE));
    if (test_rank == 0)
        MPI_Comm_free(&comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank != 0)
        MPI_Comm_free(&comm);
}
END_TEST

#define THREADS 2
#define ROUNDS 100

static pthread_barrier_t together;

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int *input, *output;
};

static void *reduce_again_and_again(void *argument)
{
    struct worker *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&together);
        ck_assert_int_eq(
            MPI_Allreduce(worker->input, worker->output, 100, MPI_INT, MPI_MAX, worker->comm),
            MPI_SUCCESS);
    }
    return NULL;
}

/* MPI lets them come in any order, and NCCL does not. */
START_TEST(threads_on_different_communicators)
{
    struct worker workers[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    uint64_t over_nccl = test_count("MPI_Allreduce", "nccl", NULL);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.comm = fresh_comm(),
                                     .input = device_ints(100, 1000 * i + test_rank),
                                     .output = device_ints(100, 0)};
        MPI_Barrier(workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++)
        ck_assert(!pthread_create(&workers[i].thread, NULL, reduce_again_and_again, &workers[i]));
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    ck_assert_uint_eq(test_count("MPI_Allreduce", "nccl", NULL) - over_nccl, THREADS * ROUNDS);
    for (int i = 0; i < THREADS; i++) {
        assert_ints(workers[i].output, 100, 1000 * i + test_size - 1);
        free_ints(workers[i].input);
        free_ints(workers[i].output);
        MPI_Comm_free(&workers[i].comm);
    }
}
END_TEST

/* The cost model charges for exactly one. */
START_TEST(a_call_costs_one_of_nccls_threads)
{
    check_on_nccl(device_call(PGS_ALLTOALL, MPI_COMM_WORLD, 1000));
    size_t before = device_log().nccl_threads;
    check_on_nccl(device_call(PGS_ALLTOALL, MPI_COMM_WORLD, 1000));
    ck_assert_uint_eq(device_log().nccl_threads - before, 1);
}
END_TEST

START_TEST(all_ranks_stage)
{
    for (int turn = 0; turn < 3; turn++) {
        struct call call =
            device_call(turn % 2 ? PGS_ALLTOALL : PGS_ALLREDUCE, MPI_COMM_WORLD, LARGE);
        ASSERT_PATH(call_name(&call), NULL, "staged", check_staged(call, test_option("reason")));
    }
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("nccl");
    TCase *forced = test_case(suite, "forced");
    tcase_add_loop_test(forced, each_collective, PGS_BCAST, PGS_COLLS);
    tcase_add_loop_test(forced, each_type_and_op, 0, UNIT_COUNT);
    tcase_add_test(forced, managed_and_pool_memory);
    tcase_add_test(forced, derived_type_on_one_rank);
    if (device_count() > 1)
        tcase_add_test(forced, one_rank_moves_to_another_gpu);
    tcase_add_test(forced, counts_that_differ_are_an_error);
    tcase_add_test(test_case(suite, "chosen"), only_large_calls);
    tcase_add_test(test_case(suite, "many"), only_a_few_communicators);
    TCase *mixed = test_case(suite, "mixed");
    tcase_add_test(mixed, one_rank_has_a_host_buffer);
    tcase_add_test(mixed, large_message_across_an_allreduce);
    if (device_is_standin())
        tcase_add_test(mixed, a_call_costs_one_of_nccls_threads);
    tcase_add_test(test_case(suite, "free"), freeing_does_not_wait_for_the_peers);
    tcase_add_test(test_case(suite, "threads"), threads_on_different_communicators);
    tcase_add_test(test_case(suite, "refused"), all_ranks_stage);
    return suite;
}

int main(void)
{
    return test_gpu_main(make_suite);
}
