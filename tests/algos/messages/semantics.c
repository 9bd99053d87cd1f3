#include "tests/algos/messages/semantics.h"

static Suite *make_suite(void)
{
    Suite *suite = suite_create("semantics");
    ck_assert_msg(test_size % 2 == 0, "this needs an even number of ranks");
    (void)test_option("on-host");
    outside_open();
    add_mode_cases(suite);
    add_exchange_cases(suite);
    add_matching_cases(suite);
    add_probe_cases(suite);
    add_cancel_cases(suite);
    add_completion_cases(suite);
    add_handle_cases(suite);
    add_edge_cases(suite);
    add_datatype_cases(suite);
    add_truncation_cases(suite);
    add_invalid_cases(suite);
    add_communicator_cases(suite);
    add_lifetime_cases(suite);
    add_buffering_cases(suite);
    add_progress_cases(suite);
    add_fan_cases(suite);
    if (test_option("threads"))
        add_thread_cases(suite);
    if (test_option("floods"))
        add_flood_cases(suite);
    return suite;
}

int main(void)
{
    bool threads = test_option("threads") != NULL;
    return test_mpi_main(make_suite, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
