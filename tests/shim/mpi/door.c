#include "tests/shim/mpi/door.h"

#include <stdlib.h>

static Suite *make_suite(void)
{
    Suite *suite = suite_create("door");
    add_alltoallw_cases(suite);
    add_arrival_cases(suite);
    add_communicator_cases(suite);
    add_host_cases(suite);
    add_large_cases(suite);
    add_neighborhood_cases(suite);
    add_nonblocking_cases(suite);
    add_polite_cases(suite);
    add_reported_cases(suite);
    add_tolerated_cases(suite);
    return suite;
}

int main(void)
{
    bool threads = test_option("threads") != NULL;
    return test_mpi_main(make_suite, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
