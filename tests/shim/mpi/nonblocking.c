/* What programs do with nonblocking collectives, some of it beyond the standard, and the hosts
 * bear. */
#include <stdlib.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD

/* mpi4py's stand-in for MPI_Comm_iagree is used like this. */
START_TEST(ranks_may_order_it_differently_among_blocking_calls)
{
    MPI_Request request;
    int ranks = 1;
    if (test_rank > 0)
        ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(WORLD));
    MPI_Iallreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (test_rank == 0)
        ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(WORLD));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(ranks, test_size);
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

void add_nonblocking_cases(Suite *suite)
{
    TCase *cases = test_case(suite, "nonblocking");
    tcase_add_test(cases, ranks_may_order_it_differently_among_blocking_calls);
    tcase_add_loop_test(cases, its_counts_may_go_once_it_has_started, 0, 2);
    tcase_add_test(cases, a_sparse_exchange_ends);
}
