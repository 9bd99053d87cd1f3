/* The parts of tests/shim/pg/suite. Each adds its cases. */
#ifndef PGS_TESTS_SHIM_PG_SUITES_H
#define PGS_TESTS_SHIM_PG_SUITES_H

#include "tests/shim/pg/support.h"

void add_group_tests(Suite *suite);
void add_reduction_tests(Suite *suite);
void add_movement_tests(Suite *suite);
void add_transfer_tests(Suite *suite);
void add_work_tests(Suite *suite);
void add_argument_tests(Suite *suite);
void add_failure_tests(Suite *suite);
void add_thread_tests(Suite *suite);

#endif
