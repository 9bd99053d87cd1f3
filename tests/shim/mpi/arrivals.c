/* A host's barrier also takes in the messages that were sent before it, and programs rely on that.
 * In each test rank 0 sends, and rank 1 looks just once after a barrier. */
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/shim/mpi/door.h"

#define MESSAGES 8

static int values[MESSAGES];

/* Rank 1 comes last, so that it does not wait, which would turn the host. */
static void meet(void)
{
    if (test_rank == 1)
        usleep(20000);
    const char *report = getenv("PGSHIM_REPORT");
    if (report && *report)
        ASSERT_PATH("MPI_Barrier", "shm", NULL, MPI_Barrier(MPI_COMM_WORLD));
    else
        MPI_Barrier(MPI_COMM_WORLD);
}

static void send_and_meet(void)
{
    if (test_rank < 2) /* a host connects its ranks on their first message */
        MPI_Sendrecv(NULL, 0, MPI_INT, !test_rank, MESSAGES, NULL, 0, MPI_INT, !test_rank, MESSAGES,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    meet();
    if (test_rank == 0)
        usleep(5000); /* until rank 1 has surely left that barrier */
    for (int tag = 0; test_rank == 0 && tag < MESSAGES; tag++)
        MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    meet();
}

START_TEST(probing_until_a_miss_finds_every_message)
{
    send_and_meet();
    int received = 0;
    for (int found = test_rank == 1; found; received += found) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        if (found)
            MPI_Recv(values, 1, MPI_INT, 0, received, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    ck_assert_int_eq(received, test_rank == 1 ? MESSAGES : 0);
    meet();
}
END_TEST

START_TEST(one_test_completes_the_receives)
{
    MPI_Request requests[MESSAGES];
    MPI_Status statuses[MESSAGES];
    int count = test_rank == 1 ? MESSAGES : 0;
    int done = 0;
    for (int tag = 0; tag < count; tag++)
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    send_and_meet();
    MPI_Testall(count, requests, &done, statuses);
    ck_assert(done);
    for (int tag = 0; tag < count; tag++)
        ck_assert_int_eq(values[tag], tag);
}
END_TEST

START_TEST(it_is_too_late_to_cancel_the_receives)
{
    MPI_Request requests[MESSAGES];
    const int count = test_rank == 1 ? MESSAGES : 0;
    for (int tag = 0; tag < count; tag++)
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    send_and_meet();
    for (int tag = 0, cancelled; tag < count; tag++) {
        MPI_Status status;
        MPI_Cancel(&requests[tag]);
        MPI_Wait(&requests[tag], &status);
        MPI_Test_cancelled(&status, &cancelled);
        ck_assert(!cancelled);
    }
}
END_TEST

START_TEST(freed_receives_have_their_data)
{
    const int count = test_rank == 1 ? MESSAGES : 0;
    for (int tag = 0; tag < count; tag++) {
        MPI_Request request;
        values[tag] = -1;
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    send_and_meet();
    for (int tag = 0; tag < count; tag++)
        ck_assert_int_eq(values[tag], tag);
}
END_TEST

/* Rank 0 sends more than a ring holds, and makes no call while rank 1 looks. */
START_TEST(sends_that_waited_for_room_are_found_too)
{
    static MPI_Request sends[1000];
    const int count = (int)PGS_COUNT_OF(sends);
    int received = 0;
    meet();
    for (int i = 0; test_rank == 0 && i < count; i++)
        MPI_Isend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &sends[i]);
    meet();
    for (int found = test_rank == 1; found; received += found) {
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        if (found)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    ck_assert_int_eq(received, test_rank == 1 ? count : 0);
    if (test_rank == 0)
        usleep(20000);
    for (int i = 0; test_rank == 0 && i < count; i++)
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
    meet();
}
END_TEST

START_TEST(one_test_ends_an_exposure_epoch)
{
    MPI_Win window;
    MPI_Group world, peer;
    int done = 0;
    MPI_Win_create(values, sizeof values, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){!test_rank}, &peer);
    if (test_rank == 0)
        MPI_Win_start(peer, 0, window);
    if (test_rank == 1)
        MPI_Win_post(peer, 0, window);
    meet();
    if (test_rank == 0)
        MPI_Win_complete(window);
    meet();
    if (test_rank == 1) {
        MPI_Win_test(window, &done);
        ck_assert(done);
    }
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
    MPI_Win_free(&window);
}
END_TEST

START_TEST(puts_have_arrived_without_a_flush)
{
    static const int one = 1;
    MPI_Win window;
    memset(values, 0, sizeof values);
    MPI_Win_create(values, sizeof values, sizeof *values, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    MPI_Get(&(int){0}, 1, MPI_INT, 1, 0, 1, MPI_INT, window); /* which takes the lock */
    MPI_Win_flush_all(window);
    meet();
    if (test_rank == 0)
        usleep(5000);
    for (int i = 0; test_rank == 0 && i < MESSAGES; i++)
        MPI_Put(&one, 1, MPI_INT, 1, i, 1, MPI_INT, window);
    meet();
    for (int i = 0; test_rank == 1 && i < MESSAGES; i++)
        ck_assert_int_eq(values[i], one);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}
END_TEST

static _Thread_local int yields;

PGS_EXPORT int sched_yield(void)
{
    yields++;
    return (int)syscall(SYS_sched_yield);
}

/* Open MPI yields in each idle turn if it is crowded, or told to. Rank 1 may wait in a barrier by
 * chance, so this goes by the best of several. */
START_TEST(catching_up_with_the_host_keeps_the_core)
{
    MPI_Request hosts;
    MPI_Recv_init(values, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &hosts);
    MPI_Request_free(&hosts);
    bool kept = false;
    for (int turn = 0; turn < 10; turn++) {
        yields = 0;
        meet();
        kept |= yields == 0;
    }
    ck_assert(kept || test_rank != 1);
}
END_TEST

/* The program's other threads may share the CPU, and pgshim counts only ranks. */
START_TEST(polls_yield_if_the_host_was_told_to)
{
    int found;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, test_rank, 77, MPI_COMM_WORLD, &request);
    yields = 0;
    for (int poll = 0; poll < 1000; poll++)
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    ck_assert_int_gt(yields, 0);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
END_TEST

/* The attached buffer holds one message. An idup's messages are the host's. */
START_TEST(a_received_message_has_left_the_attached_buffer)
{
    static char message[8000], attached[sizeof message + MPI_BSEND_OVERHEAD];
    MPI_Comm comm;
    MPI_Request request;
    int size;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int round = 0; round < 3000; round++) {
        if (test_rank == 0)
            ck_assert_int_eq(MPI_Bsend(message, sizeof message, MPI_CHAR, 1, 0, comm), MPI_SUCCESS);
        if (test_rank == 1)
            MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Buffer_detach(&(void *){NULL}, &size);
    MPI_Comm_free(&comm);
}
END_TEST

void add_arrival_cases(Suite *suite)
{
    TCase *tests = test_case(suite, "arrivals");
    tcase_add_test(tests, probing_until_a_miss_finds_every_message);
    tcase_add_test(tests, one_test_completes_the_receives);
    tcase_add_test(tests, it_is_too_late_to_cancel_the_receives);
    tcase_add_test(tests, freed_receives_have_their_data);
    if (!getenv("PGSHIM_MESSAGES"))
        tcase_add_test(tests, sends_that_waited_for_room_are_found_too);
    tcase_add_test(tests, a_received_message_has_left_the_attached_buffer);
    tcase_add_test(tests, one_test_ends_an_exposure_epoch);
    tcase_add_test(tests, puts_have_arrived_without_a_flush);
    tcase_add_test(tests, catching_up_with_the_host_keeps_the_core);
    if (getenv("OMPI_MCA_mpi_yield_when_idle") && getenv("OMPI_COMM_WORLD_RANK"))
        tcase_add_test(tests, polls_yield_if_the_host_was_told_to);
}
