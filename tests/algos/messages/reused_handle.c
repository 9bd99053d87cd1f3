/* The host may give a communicator's handle to another thread before MPI_Comm_free has returned. */
#include <pthread.h>

#include "tests/algos/messages/after_free.h"
#include "tests/support/mpi_suite.h"

static MPI_Comm reused;

static void *use_a_copy_of_self(void *unused)
{
    MPI_Comm self;
    MPI_Request request;
    int received = -1, sum = -1;
    MPI_Comm_dup(MPI_COMM_SELF, &self);
    reused = self;
    MPI_Sendrecv(&test_rank, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, self,
                 MPI_STATUS_IGNORE);
    MPI_Iallreduce(&test_size, &sum, 1, MPI_INT, MPI_SUM, self, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert_int_eq(received, test_rank);
    ck_assert_int_eq(sum, test_size);
    MPI_Comm_free(&self);
    return unused;
}

static void let_another_thread_run(void)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, use_a_copy_of_self, NULL), 0);
    pthread_join(thread, NULL);
}

START_TEST(the_new_communicator_has_nothing_of_the_old)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    ASSERT_PATH("MPI_Sendrecv", "shm", NULL,
                MPI_Sendrecv(NULL, 0, MPI_INT, !test_rank, 0, NULL, 0, MPI_INT, !test_rank, 0, comm,
                             MPI_STATUS_IGNORE));
    const MPI_Comm freed = comm;
    after_next_free(let_another_thread_run);
    MPI_Comm_free(&comm);
    /* Where handles are pointers, it is up to malloc whether one comes again. */
    ck_assert(sizeof(MPI_Comm) == sizeof(int) ? reused == freed : reused != 0);
}
END_TEST

static Suite *make(void)
{
    Suite *suite = suite_create("reused handle");
    tcase_add_test(test_case(suite, "free"), the_new_communicator_has_nothing_of_the_old);
    return suite;
}

int main(void)
{
    return test_mpi_main(make, MPI_THREAD_MULTIPLE);
}
