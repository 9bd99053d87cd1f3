/* What the suites of the native API share. The scripts steer them with options:
 *
 *     --own-mpi       the program starts MPI, without threads; otherwise pg_init does
 *     --path=name     the path that collectives must take where pgshim may run them; shm
 *     --large-loan    adds a case that must wait for the host
 *     --no-user-ops   leaves those out, since across nodes the host runs them */
#ifndef PGS_TESTS_SHIM_PG_SUPPORT_H
#define PGS_TESTS_SHIM_PG_SUPPORT_H

#include <string.h>

#include "pg_mpi.h"
#include "tests/support/mpi_suite.h"

#define OK(call) RETURNS(PG_OK, "", call)

/* The call must return this status, and if that is a failure, leave a text with these words. */
#define RETURNS(status, words, call) expect_status(__FILE__, __LINE__, #call, call, status, words)

void expect_status(const char *file, int line, const char *call, pg_status status,
                   pg_status expected, const char *words);

/* Whether the run is meant to have the progress thread. */
extern bool threaded;

/* The group under test, with this rank's place in it. */
extern pg_group *group;
extern int rank, size;

/* Runs the test on the world, and on a subgroup: the world backwards, and from three ranks on
 * without its first. */
void on_both_groups(void (*test)(void));

/* Runs the test on a new group of all ranks, backwards, which the test may break or destroy. It
 * sets `group` to NULL if it does the latter. */
void on_fresh_group(void (*test)(void));

/* Defines a Check test whose body runs through one of the two functions above. */
#define GROUP_TEST(name, runner)   \
    static void name##_body(void); \
    START_TEST(name)               \
    {                              \
        runner(name##_body);       \
    }                              \
    END_TEST                       \
    static void name##_body(void)

/* The path that a collective must take. */
const char *expected_path(bool asynchronous);

/* Waits for the work, if any, which must succeed, and frees it. */
void finish(pg_work *work);

/* A barrier of all ranks that involves no group. */
void meet(void);

void sleep_for(double seconds);

/* All of main. */
int run_pg_suite(Suite *(*make)(void));

#endif
