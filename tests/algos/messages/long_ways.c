/* Whether long messages on a ring go through the kernel's copy, as --kernel says, or in pieces. */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/algos/messages/payload.h"
#include "tests/support/mpi_suite.h"

#define ROUNDS 50
#define BYTES 300000

static _Atomic int kernel_copies;
static _Thread_local int kernel_copies_of_thread;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PGS_EXPORT ssize_t process_vm_readv(pid_t pid, const struct iovec *here, unsigned long m,
                                    const struct iovec *there, unsigned long n, unsigned long flags)
{
    kernel_copies++;
    kernel_copies_of_thread++;
    return syscall(SYS_process_vm_readv, pid, here, m, there, n, flags);
}

/* A rank that sends no long message may ask the kernel, so each keeps one pending throughout. */
START_TEST(long_messages_go_the_expected_way)
{
    const int next = (test_rank + 1) % test_size, last = (test_rank + test_size - 1) % test_size;
    struct payload pending = payload_of(BYTES, PLAIN, 1), spare = payload_room(BYTES, PLAIN);
    MPI_Request request;
    MPI_Issend(BUFFER(pending), next, 1, MPI_COMM_WORLD, &request);
    const int before = kernel_copies_of_thread;
    for (int round = 0; round < ROUNDS; round++) {
        struct payload data = payload_of(BYTES, PLAIN, round + test_rank);
        struct payload room = payload_room(BYTES, PLAIN);
        MPI_Sendrecv(BUFFER(data), next, 0, BUFFER(room), last, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        payload_consume(&room, BYTES, round + last);
        payload_free(&data);
    }
    ck_assert_int_eq(kernel_copies_of_thread > before, test_option("kernel") != NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(BUFFER(spare), last, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    payload_consume(&spare, BYTES, 1);
    payload_free(&pending);
}
END_TEST

/* Rank 0 stays out of MPI until its progress thread has asked the kernel. */
START_TEST(a_progress_thread_leaves_the_copy_to_the_kernel)
{
    struct payload data = test_rank == 0 ? payload_room(BYTES, PLAIN) : payload_of(BYTES, PLAIN, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        const int before = kernel_copies;
        MPI_Request request;
        MPI_Irecv(BUFFER(data), 1, 0, MPI_COMM_WORLD, &request);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
        for (int naps = 0; kernel_copies == before; naps++) {
            ck_assert_int_lt(naps, 20000);
            usleep(1000);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        payload_consume(&data, BYTES, 1);
        return;
    }
    if (test_rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(BUFFER(data), 0, 0, MPI_COMM_WORLD);
    }
    payload_free(&data);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("long ways");
    tcase_add_test(test_case(suite, "absent"), a_progress_thread_leaves_the_copy_to_the_kernel);
    tcase_add_test(test_case(suite, "ring"), long_messages_go_the_expected_way);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
