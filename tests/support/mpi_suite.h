/* Check suites that run on every rank of an MPI job, and ask pgshim which path their calls took. */
#ifndef PGS_TESTS_SUPPORT_MPI_SUITE_H
#define PGS_TESTS_SUPPORT_MPI_SUITE_H

#include <mpi.h>

#include "tests/support/suite.h"

/* Persistent collectives, MPI_Isendrecv and Sessions; not large counts. */
#if MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)
#define HAS_MPI_40 1
#else
#define HAS_MPI_40 0
#endif

/* All of main: starts MPI at a thread level, runs the suite that `make` returns and ends MPI. */
int test_mpi_main(Suite *(*make)(void), int thread_level);

/* For a program that starts MPI itself: sets test_rank and test_size, and makes a failure end the
 * job. The program then calls test_run. */
void test_mpi_join(void);

/* pg_report_count of the preloaded or linked pgshim: this rank's calls so far, where NULL matches
 * anything and `detail` is an algorithm or a reason for the host. Needs PGSHIM_REPORT=1. */
uint64_t test_count(const char *call, const char *path, const char *detail);

/* Runs the statement, which must make at least one such call; without a path or a detail, any. */
#define ASSERT_PATH(call, path, detail, statement)                         \
    do {                                                                   \
        uint64_t before_ = test_count(call, path, detail);                 \
        statement;                                                         \
        test_assert_path(__FILE__, __LINE__, call, path, detail, before_); \
    } while (0)

void test_assert_path(const char *file, int line, const char *call, const char *path,
                      const char *detail, uint64_t before);

#endif
