/* Nonblocking collectives: what they promise beyond right answers. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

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
    while (*finished_calls < calls)
        sched_yield();
}

START_TEST(it_advances_wherever_the_program_is)
{
    static void (*const places[])(const struct call *) = {sit_in_the_host, sit_in_a_receive,
                                                          sit_outside_mpi};
    static const enum pgs_coll colls[] = {PGS_BARRIER, PGS_ALLREDUCE, PGS_ALLTOALLV, PGS_GATHER};
    MPI_Win window;
    MPI_Aint bytes;
    int unit;
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, WORLD, &finished_calls, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &finished_calls);
    *finished_calls = calls = 0;
    PMPI_Barrier(WORLD);
    for (size_t i = 0; i < PGS_COUNT_OF(colls); i++) {
        struct call call = call_of(colls[i], WORLD, LONG);
        call.later = &(MPI_Request){MPI_REQUEST_NULL};
        call.meanwhile = places[_i];
        call_check(&call);
    }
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
        MPI_Barrier(comm);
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
    MPI_Barrier(comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Iallreduce(MPI_IN_PLACE, values, test_rank == 0 ? 2 : 4, MPI_INT, MPI_SUM, comm, &request);
    ck_assert_int_ne(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}
END_TEST

START_TEST(the_host_keeps_what_needs_it)
{
    struct call call = call_of(PGS_ALLREDUCE, WORLD, 100);
    call.later = &(MPI_Request){MPI_REQUEST_NULL};
    call.path = "host";
    call.detail = "nonblocking";
    if (_i == 0) {
        call.op = PGS_USER;
        call.unit = unit_of(MPI_UNSIGNED);
    } else {
        MPI_Comm_dup(WORLD, &call.comm); /* which is still warming up */
    }
    call_check(&call);
    if (_i == 1)
        MPI_Comm_free(&call.comm);
}
END_TEST

void add_nonblocking_cases(Suite *suite)
{
    TCase *ours = test_case(suite, "nonblocking");
    tcase_add_loop_test(ours, starting_waits_for_nobody, 0, 3);
    tcase_add_loop_test(ours, it_advances_wherever_the_program_is, 0, 3);
    tcase_add_test(ours, it_outlives_its_communicator_and_datatype);
    tcase_add_loop_test(ours, its_counts_may_go_once_it_has_started, 0, 2);
    tcase_add_test(ours, a_sparse_exchange_ends);
    tcase_add_test(ours, ranks_that_disagree_find_out);
    tcase_add_loop_test(test_case(suite, "nonblocking-on-host"), the_host_keeps_what_needs_it, 0,
                        2);
}
