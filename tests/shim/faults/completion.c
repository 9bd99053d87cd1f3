/* Completes every kind of request in every way, and makes calls that fail. It prints what came of
 * each, so that completion.sh can compare a run under pgshim's settings with one on the host. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/mpi_suite.h"

enum {
    COUNT = 50000
};

static MPI_Comm comm;
static MPI_File file;
static MPI_Win window;
static int peer, *data, *room;
static int raised_on_comm, raised_on_world;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void count_error(MPI_Comm *where, int *code, ...)
{
    (void)code;
    ++*(*where == MPI_COMM_WORLD ? &raised_on_world : &raised_on_comm);
}

static void print_outcome(const char *what, const char *how, int code)
{
    int error_class = MPI_SUCCESS;
    MPI_Error_class(code, &error_class);
    if (test_rank == 0)
        printf("outcome of %s by %s: class %d, raised %d times here and %d on the world\n", what,
               how, error_class, raised_on_comm, raised_on_world);
    raised_on_comm = raised_on_world = 0;
}

/* Each starts a request on both ranks. What rank 0 waits for comes a little late. */

static void message_of(int count, MPI_Request *request)
{
    if (test_rank == 0) {
        MPI_Irecv(room, count, MPI_INT, peer, 0, comm, request);
        return;
    }
    usleep(3000);
    MPI_Isend(data, 8, MPI_INT, peer, 0, comm, request);
}

static void message(MPI_Request *request)
{
    message_of(8, request);
}

static void truncated_message(MPI_Request *request)
{
    message_of(4, request);
}

static void inactive(MPI_Request *request)
{
    MPI_Recv_init(room, 1, MPI_INT, peer, 0, comm, request);
}

static void to_nobody(MPI_Request *request)
{
    MPI_Send_init(data, 1, MPI_INT, MPI_PROC_NULL, 0, comm, request);
    MPI_Start(request);
}

static void collective(MPI_Request *request)
{
    MPI_Iallreduce(data, room, COUNT, MPI_INT, MPI_SUM, comm, request);
}

static void persistent_collective(MPI_Request *request)
{
#if MPI_VERSION >= 4
    MPI_Barrier_init(comm, MPI_INFO_NULL, request);
    MPI_Start(request);
#else
    MPI_Ibarrier(comm, request);
#endif
}

static void file_write(MPI_Request *request)
{
    MPI_File_iwrite_at(file, (MPI_Offset)sizeof(int) * COUNT * test_rank, data, COUNT, MPI_INT,
                       request);
}

static void collective_write(MPI_Request *request)
{
    MPI_File_iwrite_at_all(file, (MPI_Offset)sizeof(int) * COUNT * test_rank, data, COUNT, MPI_INT,
                           request);
}

static void one_sided(MPI_Request *request)
{
    MPI_Rget(room, COUNT, MPI_INT, peer, 0, COUNT, MPI_INT, window, request);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    return MPI_Status_set_cancelled(status, 0);
}

static int forget(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int ignore_cancel(void *state, int complete)
{
    (void)complete;
    return forget(state);
}

static void generalized(MPI_Request *request)
{
    MPI_Grequest_start(query, forget, ignore_cancel, NULL, request);
    MPI_Grequest_complete(*request);
}

static int complete(int way, MPI_Request *request)
{
    MPI_Status status;
    int index, count;
    switch (way) {
    case 0:
        return MPI_Wait(request, &status);
    case 1:
        return MPI_Waitall(1, request, &status);
    case 2:
        return MPI_Waitany(1, request, &index, &status);
    default:
        return MPI_Waitsome(1, request, &count, &index, &status);
    }
}

#define KIND(start)   \
    {                 \
#start, start \
    }
static const struct {
    const char *name;
    void (*start)(MPI_Request *request);
} kinds[] = {KIND(message),    KIND(truncated_message), KIND(inactive),
             KIND(collective), KIND(file_write),        KIND(collective_write),
             KIND(one_sided),  KIND(generalized),       KIND(persistent_collective),
             KIND(to_nobody)};

START_TEST(every_request_in_every_way)
{
    static const char *const ways[] = {"Wait", "Waitall", "Waitany", "Waitsome"};
    for (int way = 0; way < 4; way++) {
        MPI_Request request;
        kinds[_i].start(&request);
        print_outcome(kinds[_i].name, ways[way], complete(way, &request));
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
        PMPI_Barrier(comm);
    }
}
END_TEST

/* A host may return at the error, or wait for the other message too. */
START_TEST(waitall_with_an_error)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (test_rank == 1) {
        usleep(50000);
        MPI_Send(data, 8, MPI_INT, peer, 0, comm);
        usleep(300000);
        MPI_Send(data, 1, MPI_INT, peer, 1, comm);
        return;
    }
    for (int tag = 0; tag < 2; tag++)
        MPI_Irecv(room + 100 * tag, 4, MPI_INT, peer, tag, comm, &requests[tag]);
    print_outcome("a truncated and a late message", "Waitall", MPI_Waitall(2, requests, statuses));
    printf("outcome for the truncated one: %s\n",
           requests[0] == MPI_REQUEST_NULL ? "freed" : "kept");
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}
END_TEST

/* The message is sent only once its sender's request has ended. */
START_TEST(waitall_with_a_late_message)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int late = 0;
    kinds[_i].start(&requests[2]);
    if (test_rank == 0)
        MPI_Irecv(&late, 1, MPI_INT, peer, 1, comm, &requests[0]);
    print_outcome(kinds[_i].name, "Waitall among others", MPI_Waitall(3, requests, statuses));
    if (test_rank == 1) {
        usleep(20000);
        MPI_Send(&late, 1, MPI_INT, peer, 1, comm);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    if (requests[2] != MPI_REQUEST_NULL)
        MPI_Request_free(&requests[2]);
    PMPI_Barrier(comm);
}
END_TEST

START_TEST(calls_that_fail)
{
    MPI_Status status;
    MPI_Comm freed;
    print_outcome("a bad rank", "Recv", MPI_Recv(room, 1, MPI_INT, 99, 0, comm, &status));
    print_outcome("a bad count", "Recv", MPI_Recv(room, -1, MPI_INT, peer, 0, comm, &status));
    print_outcome("a bad rank", "Probe", MPI_Probe(99, 0, comm, &status));
    print_outcome("a null communicator", "Send", MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    print_outcome("a bad root", "Reduce",
                  MPI_Reduce(data, room, 1, MPI_LOGICAL, MPI_LOR, 99, comm));
    if (test_rank == 1) {
        usleep(200000); /* beyond a timeout that only warns */
        MPI_Send(data, 8, MPI_INT, peer, 0, comm);
    } else {
        print_outcome("a long message", "Recv", MPI_Recv(room, 4, MPI_INT, peer, 0, comm, &status));
    }
    if (sizeof comm > sizeof(int))
        return; /* a handle that is a pointer cannot be checked once it is freed */
    MPI_Comm_dup(comm, &freed);
    MPI_Comm_free(&(MPI_Comm){freed});
    print_outcome("a freed communicator", "Send", MPI_Send(data, 1, MPI_INT, 0, 0, freed));
}
END_TEST

/* Whether the sender of a short reduction waits for the root is the host's choice. */
START_TEST(a_passed_on_collective_does_not_synchronize)
{
    int went_on = 0;
    for (double began = MPI_Wtime(); test_rank == 0 && !went_on && MPI_Wtime() - began < 2;)
        PMPI_Iprobe(peer, 0, comm, &went_on, MPI_STATUS_IGNORE);
    print_outcome(went_on ? "a sender that goes on" : "a sender that waits", "Reduce",
                  MPI_Reduce(data, room, 1, MPI_LOGICAL, MPI_LOR, 0, comm));
    if (test_rank == 1)
        MPI_Send(data, 1, MPI_INT, peer, 0, comm);
    else
        MPI_Recv(room, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
}
END_TEST

static void open_all(void)
{
    MPI_Errhandler counter;
    peer = 1 - test_rank;
    room = test_alloc(COUNT * sizeof *room);
    MPI_Comm_create_errhandler(count_error, &counter);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, counter);
    MPI_Errhandler_free(&counter);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    ck_assert_int_eq(MPI_File_open(comm, test_option("file"), MPI_MODE_CREATE | MPI_MODE_RDWR,
                                   MPI_INFO_NULL, &file),
                     MPI_SUCCESS);
    MPI_Win_allocate(COUNT * sizeof *data, sizeof *data, MPI_INFO_NULL, comm, &data, &window);
    MPI_Win_lock_all(0, window);
}

static void close_all(void)
{
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
    free(room);
}

static Suite *make_suite(void)
{
    Suite *suite = suite_create("completion");
    TCase *all = test_case(suite, "completion");
    tcase_add_unchecked_fixture(all, open_all, close_all);
    tcase_add_test(all, waitall_with_an_error);
    /* The last two kinds stay last: Intel MPI may crash or hang in other requests after them. */
    tcase_add_loop_test(all, waitall_with_a_late_message, 0, PGS_COUNT_OF(kinds) - 2);
    tcase_add_loop_test(all, every_request_in_every_way, 0, PGS_COUNT_OF(kinds));
    tcase_add_test(all, calls_that_fail);
    tcase_add_test(all, a_passed_on_collective_does_not_synchronize);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
