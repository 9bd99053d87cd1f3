/* Nonblocking collectives: what they promise beyond right answers. */
#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD
#define LONG 300000

static int sum_of_ranks(void)
{
    return test_size * (test_size - 1) / 2;
}

/* The others join only once rank 0 has started them all, and the last is completed first. */
START_TEST(starting_waits_for_nobody)
{
    enum {
        MANY = 500
    };
    static int values[MANY];
    static MPI_Request requests[MANY];
    if (test_rank > 0)
        PMPI_Barrier(WORLD);
    for (int i = 0; i < MANY; i++) {
        values[i] = i * test_rank;
        ASSERT_PATH(
            "MPI_Iallreduce", test_message_path(), NULL,
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]));
    }
    if (test_rank == 0)
        PMPI_Barrier(WORLD);
    if (_i == 1)
        call_check(&(struct call){PGS_ALLGATHER, WORLD, .unit = unit_of(MPI_INT), .units = 9});
    for (int left = MANY, done = 0, which = 0; left > 0; left -= done)
        if (_i == 2)
            MPI_Testany(MANY, requests, &which, &done, MPI_STATUS_IGNORE);
        else
            MPI_Test(&requests[left - 1], &done, MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY; i++) {
        ck_assert(requests[i] == MPI_REQUEST_NULL);
        ck_assert_int_eq(values[i], i * sum_of_ranks());
    }
}
END_TEST

static atomic_int *finished_calls;
static int calls;

static MPI_Win share_count(void)
{
    MPI_Win window;
    MPI_Aint bytes;
    int unit;
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, WORLD, &finished_calls, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &finished_calls);
    *finished_calls = calls = 0;
    PMPI_Barrier(WORLD);
    return window;
}

static void wait_outside_mpi(int count)
{
    while (*finished_calls < count)
        sched_yield();
}

/* In these three, only rank 0 waits, and the others go on once it has its result. */
static void sit_in_the_host(const struct call *call)
{
    if (test_rank == 0)
        MPI_Wait(call->later, MPI_STATUS_IGNORE);
    PMPI_Barrier(WORLD);
}

static void sit_in_a_receive(const struct call *call)
{
    if (test_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Wait(call->later, MPI_STATUS_IGNORE);
    for (int rank = 1; test_rank == 0 && rank < test_size; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
}

static void sit_outside_mpi(const struct call *call)
{
    calls++;
    if (test_rank == 0) {
        MPI_Wait(call->later, MPI_STATUS_IGNORE);
        *finished_calls = calls;
    }
    wait_outside_mpi(calls);
}

START_TEST(it_advances_wherever_the_program_is)
{
    static void (*const places[])(const struct call *) = {sit_in_the_host, sit_in_a_receive,
                                                          sit_outside_mpi};
    static const enum pgs_coll colls[] = {PGS_BARRIER, PGS_ALLREDUCE, PGS_ALLTOALLV, PGS_GATHER};
    MPI_Win window = share_count();
    for (size_t i = 0; i < PGS_COUNT_OF(colls); i++) {
        struct call call = call_of(colls[i], WORLD, LONG);
        call.later = &(MPI_Request){MPI_REQUEST_NULL};
        call.meanwhile = places[_i];
        call_check(&call);
    }
    MPI_Win_free(&window);
}
END_TEST

/* Nothing polls between the others' start and rank 0's, so only that can have made the sum. Now and
 * then it leaves a message to the wait, which also reads the other rings. */
START_TEST(the_last_to_start_has_its_result_at_once)
{
    enum {
        ROUNDS = 32
    };
    MPI_Win window = share_count();
    int early = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        int term = round + test_rank, sum = -1;
        if (test_rank == 0)
            wait_outside_mpi((round + 1) * test_size - 1);
        MPI_Iallreduce(&term, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
        if (test_rank > 0) {
            ++*finished_calls;
            wait_outside_mpi((round + 1) * test_size);
        } else {
            early += sum >= 0;
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        *finished_calls += test_rank == 0;
        ck_assert_int_eq(sum, round * test_size + sum_of_ranks());
    }
    if (test_rank == 0 && test_message_path() && strcmp(test_message_path(), "shm") == 0)
        ck_assert_int_gt(early, ROUNDS / 2);
    MPI_Win_free(&window);
}
END_TEST

START_TEST(it_outlives_its_communicator_and_datatype)
{
    for (int round = 0; round < 20; round++) {
        MPI_Comm comm, next;
        MPI_Datatype every_other;
        MPI_Request request;
        int *values = test_alloc((size_t)2 * LONG * sizeof *values);
        for (int i = 0; i < 2 * LONG; i++)
            values[i] = test_rank == 0 ? i + round : -1;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Type_vector(LONG, 1, 2, MPI_INT, &every_other);
        MPI_Type_commit(&every_other);
        ASSERT_PATH("MPI_Ibcast", test_message_path(), NULL,
                    MPI_Ibcast(values, 1, every_other, 0, comm, &request));
        MPI_Type_free(&every_other);
        MPI_Comm_free(&comm);
        MPI_Comm_dup(WORLD, &next);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&next);
        for (int i = 0; i < 2 * LONG; i += 997)
            ck_assert_int_eq(values[i], i % 2 && test_rank > 0 ? -1 : i + round);
        free(values);
    }
}
END_TEST

/* Rank 0 starts before the others, and spoils its arrays before they do. */
START_TEST(its_counts_may_go_once_it_has_started)
{
    const size_t ranks = (size_t)test_size;
    int *counts = test_alloc(4 * ranks * sizeof(int));
    int *displs = counts + ranks, *sent = displs + ranks, *received = sent + ranks;
    MPI_Datatype *types = test_alloc(ranks * sizeof(MPI_Datatype));
    MPI_Request request;
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = 1;
        displs[rank] = _i == 0 ? rank : rank * (int)sizeof(int);
        types[rank] = MPI_INT;
        sent[rank] = 100 * test_rank + rank;
    }
    if (test_rank > 0)
        PMPI_Barrier(WORLD);
    if (_i == 0)
        MPI_Ialltoallv(sent, counts, displs, MPI_INT, received, counts, displs, MPI_INT, WORLD,
                       &request);
    else
        MPI_Ialltoallw(sent, counts, displs, types, received, counts, displs, types, WORLD,
                       &request);
    for (int rank = 0; rank < test_size; rank++) {
        counts[rank] = displs[rank] = 1 << 30;
        types[rank] = MPI_DATATYPE_NULL;
    }
    if (test_rank == 0)
        PMPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int rank = 0; rank < test_size; rank++)
        ck_assert_int_eq(received[rank], 100 * rank + test_rank);
    free(types);
    free(counts);
}
END_TEST

/* Synchronous sends to unknown receivers, ended by a barrier that only tests and probes advance. */
START_TEST(a_sparse_exchange_ends)
{
    for (int round = 0; round < 200; round++) {
        MPI_Request send, barrier = MPI_REQUEST_NULL;
        int received = 0, value = 0;
        MPI_Issend(&round, 1, MPI_INT, (test_rank + round) % test_size, round, WORLD, &send);
        for (int sent = 0, over = 0, found = 0; !over;) {
            MPI_Iprobe(MPI_ANY_SOURCE, round, WORLD, &found, MPI_STATUS_IGNORE);
            if (found)
                MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, round, WORLD, MPI_STATUS_IGNORE);
            received += found;
            if (sent)
                MPI_Test(&barrier, &over, MPI_STATUS_IGNORE);
            else if (MPI_Test(&send, &sent, MPI_STATUS_IGNORE), sent)
                MPI_Ibarrier(WORLD, &barrier);
        }
        ck_assert(received == 1 && value == round);
    }
}
END_TEST

START_TEST(ranks_that_disagree_find_out)
{
    MPI_Comm comm;
    MPI_Request request;
    int values[4] = {0};
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Iallreduce(MPI_IN_PLACE, values, test_rank == 0 ? 2 : 4, MPI_INT, MPI_SUM, comm, &request);
    ck_assert_int_ne(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}
END_TEST

/* Rank 0 expects more than comes, so its round fails. By then it has reduced what did come. */
START_TEST(inputs_are_reduced_as_they_come)
{
    MPI_Comm comm;
    MPI_Request request;
    int in[32], out[32] = {0};
    for (int i = 0; i < 32; i++)
        in[i] = i + test_rank;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Iallreduce(in, out, test_rank == 0 ? 32 : 16, MPI_INT, MPI_SUM, comm, &request);
    ck_assert_int_ne(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int i = 0; i < 32; i++)
        ck_assert_int_eq(out[i], i < 16 ? i * test_size + sum_of_ranks() : 0);
    MPI_Comm_free(&comm);
}
END_TEST

START_TEST(the_host_keeps_a_user_op)
{
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 100);
    call.later = &(MPI_Request){MPI_REQUEST_NULL};
    call.path = test_message_path() ? "host" : NULL;
    call.op = PGS_USER;
    call.unit = unit_of(MPI_UNSIGNED);
    call_check(&call);
}
END_TEST

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature */
static void keep_the_later(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    (void)in, (void)inout, (void)count, (void)datatype;
}

START_TEST(many_are_tested_with_one_of_the_hosts)
{
    int values[70];
    MPI_Request requests[PGS_COUNT_OF(values)];
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* or GCC takes it for a short array */
    MPI_Op op;
    MPI_Op_create(keep_the_later, false, &op);
    for (size_t i = 0; i < PGS_COUNT_OF(values); i++) {
        values[i] = test_rank;
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, i == 0 ? op : MPI_MAX, WORLD,
                       &requests[i]);
    }
    for (int done = 0; !done;)
        MPI_Testall(PGS_COUNT_OF(values), requests, &done, ignored);
    for (size_t i = 0; i < PGS_COUNT_OF(values); i++)
        ck_assert_int_eq(values[i], test_size - 1);
    MPI_Op_free(&op);
}
END_TEST

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* The blocks differ in length, so the ranks end their rounds at different ones. */
START_TEST(an_alltoall_in_place_copies_few_blocks_at_a_time)
{
    const size_t longest = 2 * PGS_MIB, size = (size_t)test_size;
    char *blocks = test_alloc(size * longest);
    int *counts = test_alloc(2 * size * sizeof *counts), *displs = counts + size;
    MPI_Request request;
    for (int peer = 0; peer < test_size; peer++) {
        counts[peer] = peer + test_rank == 3 ? 1 : (int)longest;
        displs[peer] = peer * (int)longest;
        memset(blocks + displs[peer], test_rank * test_size + peer, longest);
    }
    MPI_Barrier(WORLD);
    const size_t before = heap_bytes();
    MPI_Ialltoallv(MPI_IN_PLACE, NULL, NULL, MPI_CHAR, blocks, counts, displs, MPI_CHAR, WORLD,
                   &request);
    const size_t after = heap_bytes();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < test_size; peer++)
        ck_assert_int_eq(blocks[displs[peer] + counts[peer] - 1], peer * test_size + test_rank);
    if (test_message_path() && strcmp(test_message_path(), "shm") == 0)
        ck_assert_uint_lt(after, before + longest + longest / 2);
    free(counts);
    free(blocks);
}
END_TEST

/* mpi4py's stand-in for MPI_Comm_iagree is used like this. */
START_TEST(ranks_may_order_it_differently_among_blocking_calls)
{
    MPI_Request request;
    int ranks = 1;
    if (test_rank > 0)
        ASSERT_PATH("MPI_Barrier", expected_path(PGS_BARRIER), NULL, MPI_Barrier(WORLD));
    MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (test_rank == 0)
        ASSERT_PATH("MPI_Barrier", expected_path(PGS_BARRIER), NULL, MPI_Barrier(WORLD));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(ranks, test_size);
}
END_TEST

START_TEST(its_sum_has_the_bits_of_the_blocking_one)
{
    const int count = _i == 0 ? 100 : LONG;
    float *in = test_alloc(3 * (size_t)count * sizeof *in), *now = in + count, *later = now + count;
    MPI_Request request;
    for (int i = 0; i < count; i++)
        in[i] = 1.0F / (float)(1 + (i + 7 * test_rank) % 1001);
    MPI_Iallreduce(in, later, count, MPI_FLOAT, MPI_SUM, WORLD, &request);
    MPI_Allreduce(in, now, count, MPI_FLOAT, MPI_SUM, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_mem_eq(now, later, (size_t)count * sizeof *in);
    free(in);
}
END_TEST

START_TEST(a_pending_one_cannot_be_freed_or_cancelled)
{
    MPI_Request request;
    if (test_rank > 0)
        PMPI_Barrier(WORLD);
    MPI_Ibarrier(WORLD, &request);
    if (test_rank == 0) {
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        ck_assert_int_ne(MPI_Cancel(&request), MPI_SUCCESS);
        ck_assert_int_ne(MPI_Request_free(&request), MPI_SUCCESS);
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
        PMPI_Barrier(WORLD);
    }
    for (int has_ended = false; !has_ended;)
        MPI_Request_get_status(request, &has_ended, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    ck_assert_int_ne(MPI_Cancel(&request), MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
END_TEST

#if HAS_MPI_40
/* Each rank begins with another, and the communicator has gone by then. */
START_TEST(persistent_ones_start_in_any_order_and_again)
{
    enum {
        CALLS = 5
    };
    const size_t count = _i == 0 ? 3 : LONG / 4;
    int *values = test_alloc(CALLS * count * sizeof *values);
    MPI_Request requests[CALLS];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int call = 0; call < CALLS; call++)
        ASSERT_PATH("MPI_Allreduce_init", test_message_path(), NULL,
                    MPI_Allreduce_init(MPI_IN_PLACE, values + call * count, (int)count, MPI_INT,
                                       MPI_SUM, comm, MPI_INFO_NULL, &requests[call]));
    MPI_Comm_free(&comm);
    for (int round = 1; round <= 4; round++) {
        for (size_t i = 0; i < CALLS * count; i++)
            values[i] = (int)(i / count + 1) * round * test_rank;
        for (int call = 0; call < CALLS && round < 4; call++)
            MPI_Start(&requests[(call + test_rank * round) % CALLS]);
        if (round == 4)
            MPI_Startall(CALLS, requests);
        for (int call = 0; call < CALLS; call++)
            MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
        for (size_t i = 0; i < CALLS * count; i += 1 + count / 10)
            ck_assert_int_eq(values[i], (int)(i / count + 1) * round * sum_of_ranks());
    }
    for (int call = 0; call < CALLS; call++)
        MPI_Request_free(&requests[call]);
    free(values);
}
END_TEST
#endif

void add_nonblocking_cases(Suite *suite)
{
    TCase *cases = test_case(suite, "nonblocking");
    tcase_add_loop_test(cases, starting_waits_for_nobody, 0, 3);
    tcase_add_loop_test(cases, it_advances_wherever_the_program_is, 0, 3);
    tcase_add_test(cases, the_last_to_start_has_its_result_at_once);
    tcase_add_test(cases, it_outlives_its_communicator_and_datatype);
    tcase_add_loop_test(cases, its_counts_may_go_once_it_has_started, 0, 2);
    tcase_add_test(cases, a_sparse_exchange_ends);
    tcase_add_test(cases, ranks_that_disagree_find_out);
    tcase_add_test(cases, inputs_are_reduced_as_they_come);
    tcase_add_test(cases, the_host_keeps_a_user_op);
    tcase_add_test(cases, many_are_tested_with_one_of_the_hosts);
    tcase_add_test(cases, an_alltoall_in_place_copies_few_blocks_at_a_time);
    tcase_add_test(cases, ranks_may_order_it_differently_among_blocking_calls);
    tcase_add_loop_test(cases, its_sum_has_the_bits_of_the_blocking_one, 0, 2);
    tcase_add_test(cases, a_pending_one_cannot_be_freed_or_cancelled);
#if HAS_MPI_40
    tcase_add_loop_test(cases, persistent_ones_start_in_any_order_and_again, 0, 2);
#endif
}
