/* A suite that fails on request, to show that the harness reports a failure and ends the job. */
#include "tests/support/mpi_suite.h"

START_TEST(one_rank_may_fail)
{
    test_context("trying %d ranks", test_size);
    ck_assert_int_ne(test_rank, test_number("failing-rank", -1));
    MPI_Barrier(MPI_COMM_WORLD);
}
END_TEST

static Suite *make_suite(void)
{
    Suite *suite = suite_create("harness");
    tcase_add_test(test_case(suite, "failure"), one_rank_may_fail);
    return suite;
}

int main(void)
{
    return test_mpi_main(make_suite, MPI_THREAD_SINGLE);
}
