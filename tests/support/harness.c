/* A suite that fails on request, to show that the harness reports a failure and ends the job. */
#include <stdlib.h>

#include "tests/support/mpi_suite.h"

START_TEST(last_rank_may_fail)
{
    test_context("trying %d ranks", test_size);
    if (getenv("TEST_FAIL"))
        ck_assert_int_ne(test_rank, test_size - 1);
    MPI_Barrier(MPI_COMM_WORLD);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("harness");
    tcase_add_test(test_case(suite, "failure"), last_rank_may_fail);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
