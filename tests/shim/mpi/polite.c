/* Rank 0 waits, in every way, for rank 1. The measure is the CPU time that it takes. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/shim/mpi/door.h"

#define WORLD MPI_COMM_WORLD
#define DELAY 0.1 /* seconds */

static int token;
static MPI_Win window;

static void send_token(void)
{
    MPI_Send(&token, 1, MPI_INT, 0, 0, WORLD);
}

static void receive(void)
{
    MPI_Recv(&token, 1, MPI_INT, 1 - test_rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void send_synchronously(void)
{
    MPI_Ssend(&token, 1, MPI_INT, 1, 0, WORLD);
}

static void probe(void)
{
    MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
    receive();
}

static void iprobe_loop(void)
{
    for (int found = false; !found;)
        MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
    receive();
}

#define COMPLETER(name, statement)                            \
    static void name(void)                                    \
    {                                                         \
        MPI_Request request;                                  \
        MPI_Status status;                                    \
        int results[2];                                       \
        (void)results;                                        \
        MPI_Irecv(&token, 1, MPI_INT, 1, 0, WORLD, &request); \
        while (request != MPI_REQUEST_NULL)                   \
            statement;                                        \
    }
COMPLETER(wait_one, MPI_Wait(&request, &status))
COMPLETER(wait_all, MPI_Waitall(1, &request, &status))
COMPLETER(wait_any, MPI_Waitany(1, &request, results, &status))
COMPLETER(wait_some, MPI_Waitsome(1, &request, results, results + 1, &status))
COMPLETER(test_loop, MPI_Test(&request, results, &status))
COMPLETER(testall_loop, MPI_Testall(1, &request, results, &status))
COMPLETER(testany_loop, MPI_Testany(1, &request, results, results + 1, &status))
COMPLETER(testsome_loop, MPI_Testsome(1, &request, results, results + 1, &status))

static void barrier(void)
{
    ASSERT_PATH("MPI_Barrier", expected_path(PGS_BARRIER), NULL, MPI_Barrier(WORLD));
}

static void split(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -test_rank, &reversed);
    MPI_Comm_free(&reversed);
}

/* A collective that the host runs. */
static void logical_or(void)
{
    int any = 0;
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_LOGICAL, MPI_LOR, WORLD);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
}

#define WAY(wait, release)   \
    {                        \
#wait, wait, release \
    }
static const struct way {
    const char *name;
    void (*wait)(void), (*release)(void);
} ways[] = {
    WAY(barrier, barrier),         WAY(logical_or, logical_or),      WAY(split, split),
    WAY(receive, send_token),      WAY(send_synchronously, receive), WAY(probe, send_token),
    WAY(wait_one, send_token),     WAY(wait_all, send_token),        WAY(wait_any, send_token),
    WAY(wait_some, send_token),    WAY(iprobe_loop, send_token),     WAY(test_loop, send_token),
    WAY(testall_loop, send_token), WAY(testany_loop, send_token),    WAY(testsome_loop, send_token),
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A rank that spins takes as much CPU as the delay, whether rank 1 computes or sleeps. */
static void check_way(struct way way, bool peer_computes)
{
    test_context("waiting in %s", way.name);
    MPI_Barrier(WORLD);
    double began = cpu_seconds(), start = MPI_Wtime();
    if (test_rank == 0) {
        way.wait();
        /* Other load stretches the wait, and with it the number of naps. */
        double half_wait = (MPI_Wtime() - start) / 2;
        double share = (cpu_seconds() - began) / (half_wait > DELAY ? half_wait : DELAY);
        printf("%s took %.0f%% of the CPU\n", way.name, 100 * share);
        ck_assert_double_lt(share, 0.5);
        return;
    }
    if (!peer_computes)
        usleep(DELAY * 1e6);
    while (peer_computes && cpu_seconds() - began < DELAY)
        continue;
    way.release();
}

START_TEST(a_waiter_leaves_the_core_to_its_peer)
{
    check_way(ways[_i], true);
}
END_TEST

START_TEST(a_long_waiter_sleeps)
{
    check_way(ways[_i], false);
}
END_TEST

static long sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Each rank receives what it has just sent itself, so it never has to wait. */
START_TEST(polls_between_messages_do_not_sleep)
{
    const int messages = 200000;
    const long before = sleeps();
    for (int i = 0, found; i < messages; i++) {
        MPI_Request request;
        MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Isend(&i, 1, MPI_INT, test_rank, 2, WORLD, &request);
        MPI_Recv(&token, 1, MPI_INT, test_rank, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    ck_assert_int_lt(sleeps() - before, messages / 1000);
}
END_TEST

/* Last, because from its first window on a rank takes shorter naps, to serve its peers. */
START_TEST(a_window_is_waited_for_politely)
{
    MPI_Win_create(&token, sizeof token, 1, MPI_INFO_NULL, WORLD, &window);
    check_way((struct way)WAY(fence, fence), _i);
    MPI_Win_free(&window);
}
END_TEST

void add_polite_cases(Suite *suite)
{
    TCase *polite = test_case(suite, "polite");
    tcase_add_loop_test(polite, a_waiter_leaves_the_core_to_its_peer, 0, PGS_COUNT_OF(ways));
    tcase_add_loop_test(polite, a_long_waiter_sleeps, 0, PGS_COUNT_OF(ways));
    tcase_add_test(polite, polls_between_messages_do_not_sleep);
    tcase_add_loop_test(polite, a_window_is_waited_for_politely, 0, 2);
}
