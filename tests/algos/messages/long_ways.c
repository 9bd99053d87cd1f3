/* Whether long messages on a ring go through the kernel's copy, as --kernel says, or in pieces. */
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/algos/messages/payload.h"
#include "tests/support/mpi_suite.h"

#define ROUNDS 50
#define BYTES 300000

static _Atomic int kernel_copies;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PGS_EXPORT ssize_t process_vm_readv(pid_t pid, const struct iovec *here, unsigned long m,
                                    const struct iovec *there, unsigned long n, unsigned long flags)
{
    kernel_copies++;
    return syscall(SYS_process_vm_readv, pid, here, m, there, n, flags);
}

/* A rank that finds a message while it sends none may still ask the kernel, and how often that
 * happens is up to the scheduler. The kernel may also refuse after one. */
START_TEST(long_messages_go_the_expected_way)
{
    const int next = (test_rank + 1) % test_size, last = (test_rank + test_size - 1) % test_size;
    const int before = kernel_copies;
    for (int round = 0; round < ROUNDS; round++) {
        struct payload data = payload_of(BYTES, PLAIN, round + test_rank);
        struct payload room = payload_room(BYTES, PLAIN);
        MPI_Sendrecv(BUFFER(data), next, 0, BUFFER(room), last, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        payload_consume(&room, BYTES, round + last);
        payload_free(&data);
    }
    if (test_option("kernel"))
        ck_assert_int_gt(kernel_copies, before);
    else
        ck_assert_int_lt(kernel_copies - before, ROUNDS);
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
