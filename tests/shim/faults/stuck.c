/* A program that gets stuck in the way that its first argument names. The ranks in the other
 * arguments are late by --delay seconds, or by a minute. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/mpi_suite.h"

static MPI_Comm solver;
static bool is_late;
static double value = 1, values[16];

static void dawdle(void)
{
    if (is_late)
        usleep((useconds_t)(1000000 * test_number("delay", 60)));
}

static void allreduce(void)
{
    dawdle();
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, solver);
    ck_assert(value == test_size);
}

/* A type for which the host does the work. */
static void logical_or(void)
{
    dawdle();
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_LOGICAL, MPI_LOR, solver);
}

static void iallreduce(void)
{
    MPI_Request request;
    dawdle();
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, solver, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void recv(void)
{
    dawdle();
    if (is_late)
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 42, solver);
    else
        MPI_Recv(&value, 1, MPI_DOUBLE, 1, 42, solver, MPI_STATUS_IGNORE);
}

static void wait_one(void)
{
    MPI_Request request;
    dawdle();
    MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 42, solver, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Only the second message is missing. */
static void wait_all(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (is_late)
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 41, solver);
    dawdle();
    for (int i = 0; i < 2; i++)
        MPI_Irecv(&values[i], 1, MPI_DOUBLE, 1, 41 + i, solver, &requests[i]);
    MPI_Waitall(2, requests, statuses);
}

/* Rank 3 suspends the others, late in their waits, until a timeout of 6 s would have passed. They
 * wait for pgshim's message, for the host's, and in a collective. */
static void suspension(void)
{
    int pid = getpid(), pids[4];
    MPI_Comm pair, hosts;
    MPI_Comm_split(solver, test_rank / 2, 0, &pair);
    MPI_Request duplicating;
    MPI_Comm_idup(solver, &hosts, &duplicating);
    MPI_Wait(&duplicating, MPI_STATUS_IGNORE);
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, solver);
    const MPI_Comm comms[] = {solver, hosts};
    if (test_rank < 2) {
        MPI_Recv(&value, 1, MPI_DOUBLE, 3, 42, comms[test_rank], MPI_STATUS_IGNORE);
    } else if (test_rank == 3) {
        usleep(3200 * 1000);
        for (int rank = 0; rank < 3; rank++)
            kill(pids[rank], SIGSTOP);
        sleep(3);
        for (int rank = 0; rank < 3; rank++)
            kill(pids[rank], SIGCONT);
        usleep(100 * 1000);
        for (int rank = 0; rank < 2; rank++)
            MPI_Send(&value, 1, MPI_DOUBLE, rank, 42, comms[rank]);
    }
    MPI_Barrier(pair);
    MPI_Comm_free(&hosts);
    MPI_Comm_free(&pair);
}

static void wrong_tag(void)
{
    for (int tag = 7; is_late && tag < 13; tag++)
        MPI_Send(&value, 1, MPI_DOUBLE, 0, tag, solver);
    if (is_late)
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 42, MPI_COMM_WORLD);
    recv();
}

static void first_of_many(void)
{
    static MPI_Request requests[20000];
    dawdle();
    for (size_t i = 0; i < PGS_COUNT_OF(requests); i++)
        MPI_Irecv(NULL, 0, MPI_DOUBLE, 1, 42 + (int)i, solver, &requests[i]);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

/* Its send has ended. */
static void half_an_exchange(void)
{
    dawdle();
    MPI_Sendrecv(values, 1, MPI_DOUBLE, 1, 41, &value, 1, MPI_DOUBLE, 1, 42, solver,
                 MPI_STATUS_IGNORE);
}

/* Rank 0 waits for a ring of the others. */
static void cycle(void)
{
    int source = test_rank % (test_size - 1) + 1;
    MPI_Recv(&value, 1, MPI_DOUBLE, source, 42, solver, MPI_STATUS_IGNORE);
}

/* Rank 1 waits for a message that rank 0 would send after the collective. */
static void cycle_through(void (*collective)(void))
{
    if (test_rank == 1)
        MPI_Recv(&value, 1, MPI_DOUBLE, 0, 42, solver, MPI_STATUS_IGNORE);
    collective();
}

static void cycle_through_allreduce(void)
{
    cycle_through(allreduce);
}

static void cycle_through_the_host(void)
{
    cycle_through(logical_or);
}

static void cycle_through_iallreduce(void)
{
    cycle_through(iallreduce);
}

static void cycle_of_collectives(void)
{
    MPI_Barrier(test_rank == 1 ? MPI_COMM_WORLD : solver);
}

/* Ranks 0 and 1 first wait for the late rank 2, and then for each other. */
static void receive_twice(bool are_both_sent)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    dawdle();
    MPI_Irecv(&values[0], 1, MPI_DOUBLE, 2, 41, solver, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_DOUBLE, !test_rank, 42, solver, &requests[1]);
    if (are_both_sent && test_rank == 1) {
        usleep(300000);
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 42, solver);
    }
    MPI_Waitall(2, requests, statuses);
}

static void cycle_in_waitall(void)
{
    receive_twice(false);
}

static void no_cycle_in_waitall(void)
{
    receive_twice(true);
}

/* Ranks 0 and 1 need each other only after all the others, which are late. */
static void cycle_in_a_wide_waitall(void)
{
    MPI_Request requests[64];
    MPI_Status statuses[64];
    double received[64];
    int count = 0;
    if (test_rank > 1)
        sleep(60);
    for (int peer = test_size - 1; peer >= 0 && count < 64; peer--)
        if (peer != test_rank) {
            MPI_Irecv(&received[count], 1, MPI_DOUBLE, peer, 42, solver, &requests[count]);
            count++;
        }
    MPI_Waitall(count, requests, statuses);
}

/* Rank 0 waits for what the others would pass on as soon as the late rank comes. */
static void no_cycle_through_a_started_collective(void)
{
    MPI_Request request;
    dawdle();
    MPI_Ibarrier(solver, &request);
    if (test_rank != 0)
        MPI_Recv(&value, 1, MPI_DOUBLE, 0, 42, solver, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* In the next few, the late rank goes straight on to MPI_Finalize. */
static void recv_from_nobody(void)
{
    if (!is_late)
        recv();
}

static void recv_from_a_receiver(void)
{
    MPI_Request request;
    if (!is_late)
        return recv();
    MPI_Irecv(values, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, solver, &request);
    MPI_Request_free(&request);
}

static void wait_for_nobody(void)
{
    if (!is_late)
        wait_one();
}

static void recv_from_anybody(void)
{
    if (!is_late)
        MPI_Recv(&value, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 42, solver, MPI_STATUS_IGNORE);
}

static void *relieve(void *request)
{
    usleep(700000);
    MPI_Cancel(request);
    usleep(700000);
    MPI_Send(values, 1, MPI_DOUBLE, 0, 42, solver);
    return NULL;
}

/* Needs MPI_THREAD_MULTIPLE. */
static void relieved_by_a_thread(void)
{
    MPI_Request request, copy;
    pthread_t thread;
    if (is_late)
        return;
    MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 42, solver, &request);
    copy = request;
    ck_assert(pthread_create(&thread, NULL, relieve, &copy) == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    recv_from_anybody();
    pthread_join(thread, NULL);
}

static void waitany_for_nobody(void)
{
    MPI_Request requests[2];
    if (is_late)
        return;
    MPI_Irecv(NULL, 0, MPI_INT, 1, 0, solver, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, test_size - 1, 1, solver, &requests[1]);
    MPI_Waitany(2, requests, &(int){0}, MPI_STATUS_IGNORE);
}

/* Rank 1 sends one of two messages, and finalizes. The request that has got it ends much later. */
static void waitany_for_a_matched_one(void)
{
    static char block[1 << 20];
    if (test_rank == 1) {
        usleep(50000);
        MPI_Send(&value, 1, MPI_DOUBLE, 0, 1, solver);
    } else if (test_rank == 2) {
        usleep(700000);
        MPI_Recv(block, sizeof block, MPI_BYTE, 0, 0, solver, MPI_STATUS_IGNORE);
    } else {
        MPI_Request requests[2];
        int which = -1;
        MPI_Irecv(values, 1, MPI_DOUBLE, 1, 0, solver, &requests[0]);
#if HAS_MPI_40
        MPI_Isendrecv(block, sizeof block, MPI_BYTE, 2, 0, &value, 1, MPI_DOUBLE, 1, 1, solver,
                      &requests[1]);
#else
        MPI_Recv(&value, 1, MPI_DOUBLE, 1, 1, solver, MPI_STATUS_IGNORE);
        MPI_Isend(block, sizeof block, MPI_BYTE, 2, 0, solver, &requests[1]);
#endif
        MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
        ck_assert_int_eq(which, 1);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
}

static void probe_for_nobody(void)
{
    if (!is_late)
        MPI_Probe(1, MPI_ANY_TAG, solver, MPI_STATUS_IGNORE);
}

static void ssend_to_nobody(void)
{
    if (!is_late)
        MPI_Ssend(&value, 1, MPI_DOUBLE, 1, 42, solver);
}

static void cancel_after_finalize(void)
{
    MPI_Request request;
    MPI_Status status;
    int done = 0;
    if (is_late)
        return;
    MPI_Irecv(&value, 1, MPI_DOUBLE, 1, 42, solver, &request);
    for (double began = MPI_Wtime(); !done && MPI_Wtime() - began < 0.6;)
        MPI_Test(&request, &done, &status);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &done);
    ck_assert(done);
}

static void dead_sender(void)
{
    if (is_late)
        (void)raise(SIGKILL);
    recv();
}

static void skipped_iallreduce(void)
{
    if (!is_late)
        iallreduce();
}

static void other_collective(void)
{
    if (is_late)
        MPI_Allgather(&value, 1, MPI_DOUBLE, values, 1, MPI_DOUBLE, solver);
    else
        MPI_Allreduce(&value, values, 1, MPI_DOUBLE, MPI_SUM, solver);
}

static void other_size(void)
{
    MPI_Bcast(values, is_late ? 2 : 16, MPI_DOUBLE, 0, solver);
}

static void other_root(void)
{
    MPI_Reduce(&value, values, 1, MPI_DOUBLE, MPI_SUM, is_late, solver);
}

static void other_op(void)
{
    MPI_Allreduce(&value, values, 1, MPI_DOUBLE, is_late ? MPI_MAX : MPI_SUM, solver);
}

static void skipped_call(void)
{
    if (!is_late)
        MPI_Barrier(solver);
}

static void death(void)
{
    if (is_late)
        (void)raise(SIGKILL);
    MPI_Barrier(solver);
}

#define WAY(function)       \
    {                       \
#function, function \
    }
static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {WAY(allreduce),
            WAY(logical_or),
            WAY(recv),
            WAY(wait_one),
            WAY(wait_all),
            WAY(suspension),
            WAY(other_collective),
            WAY(other_size),
            WAY(other_root),
            WAY(other_op),
            WAY(skipped_call),
            WAY(death),
            WAY(wrong_tag),
            WAY(first_of_many),
            WAY(half_an_exchange),
            WAY(cycle),
            WAY(cycle_through_allreduce),
            WAY(cycle_through_the_host),
            WAY(cycle_through_iallreduce),
            WAY(cycle_of_collectives),
            WAY(cycle_in_waitall),
            WAY(no_cycle_in_waitall),
            WAY(cycle_in_a_wide_waitall),
            WAY(no_cycle_through_a_started_collective),
            WAY(recv_from_anybody),
            WAY(relieved_by_a_thread),
            WAY(recv_from_nobody),
            WAY(recv_from_a_receiver),
            WAY(wait_for_nobody),
            WAY(waitany_for_nobody),
            WAY(waitany_for_a_matched_one),
            WAY(probe_for_nobody),
            WAY(ssend_to_nobody),
            WAY(cancel_after_finalize),
            WAY(iallreduce),
            WAY(skipped_iallreduce),
            WAY(dead_sender)};

int main(int argc, char **argv)
{
    size_t way = 0;
    while (argc > 1 && way < PGS_COUNT_OF(ways) && strcmp(argv[1], ways[way].name) != 0)
        way++;
    ck_assert_msg(argc > 1 && way < PGS_COUNT_OF(ways),
                  "usage: stuck WAY [LATE_RANK...] [OPTION...]");

    MPI_Init(&argc, &argv);
    test_mpi_join();
    for (int i = 2; i < argc && argv[i][0] != '-'; i++)
        is_late |= strtol(argv[i], NULL, 10) == test_rank;
    MPI_Request duplicating = MPI_REQUEST_NULL;
    if (test_option("idup"))
        MPI_Comm_idup(MPI_COMM_WORLD, &solver, &duplicating);
    else
        MPI_Comm_dup(MPI_COMM_WORLD, &solver);
    MPI_Wait(&duplicating, MPI_STATUS_IGNORE);
    MPI_Comm_set_name(solver, "solver");
    if (!test_option("first-call"))
        MPI_Bcast(values, 1, MPI_DOUBLE, 0, solver);
    ways[way].run();
    MPI_Comm_free(&solver);
    MPI_Finalize();
    return 0;
}
