/* The cases of the program `door`; each file adds its own. A script picks one with CK_RUN_CASE, and
 * gives it the ranks and the settings that it needs. */
#ifndef PGS_TESTS_SHIM_MPI_DOOR_H
#define PGS_TESTS_SHIM_MPI_DOOR_H

#include "tests/shim/mpi/call.h"

void add_alltoallw_cases(Suite *suite);
void add_arrival_cases(Suite *suite);
void add_communicator_cases(Suite *suite);
void add_host_cases(Suite *suite);
void add_large_cases(Suite *suite);
void add_neighborhood_cases(Suite *suite);
void add_nonblocking_cases(Suite *suite);
void add_polite_cases(Suite *suite);
void add_reported_cases(Suite *suite);
void add_tolerated_cases(Suite *suite);

#endif
