/* Check suites that never fork and stop at the first failure. Include this in place of <check.h>.
 *
 * Check's own assertions jump to the next test and report at the end, which would leave the other
 * ranks or threads waiting. These print at once and end the job. They work on any thread, outside
 * a test too, and cost nothing when they hold. */
#ifndef PGS_TESTS_SUPPORT_SUITE_H
#define PGS_TESTS_SUPPORT_SUITE_H

#include <check.h>

#include "core/base.h"
#include "tests/support/options.h"

#undef ck_assert
#undef ck_assert_msg
#undef ck_abort_msg
#define ck_abort_msg(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define ck_assert_msg(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))
#define ck_assert(condition) ck_assert_msg(condition, "'%s' is false", #condition)

PGS_PRINTF(3, 4) _Noreturn void test_fail(const char *file, int line, const char *format, ...);

/* Says what this thread is doing; a failure prints it, until the next call. */
PGS_PRINTF(1, 2) void test_context(const char *format, ...);

/* This process's rank in MPI_COMM_WORLD and the number of ranks; 0 and 1 without MPI. */
extern int test_rank, test_size;

/* Called after a failure is printed, to end the other processes. */
extern void (*test_abort_job)(void);

/* Adds a case to the suite; CK_RUN_CASE=name runs it alone. */
TCase *test_case(Suite *suite, const char *name);

/* Runs and frees the suite. Returns main's exit status, which is a failure if no test ran. */
int test_run(Suite *suite);

/* Zeroed memory, or a failure. */
void *test_alloc(size_t bytes);

#endif
