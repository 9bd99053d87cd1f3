#include "tests/shim/pg/suites.h"

static Suite *make_suite(void)
{
    Suite *suite = suite_create("pg");
    add_group_tests(suite);
    add_reduction_tests(suite);
    add_movement_tests(suite);
    add_transfer_tests(suite);
    add_work_tests(suite);
    add_argument_tests(suite);
    add_failure_tests(suite);
    add_thread_tests(suite);
    return suite;
}

int main(void)
{
    return run_pg_suite(make_suite);
}
