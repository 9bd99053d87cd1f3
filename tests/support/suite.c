#include "tests/support/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int test_rank = 0, test_size = 1;
void (*test_abort_job)(void);

static _Thread_local char context[512];

void test_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void test_fail(const char *file, int line, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const char *test = tcase_name();
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s:%d: FAILED on rank %d of %d in %s: %s%s%s\n", file, line, test_rank,
                  test_size, test ? test : "main", message, *context ? "\n    while: " : "",
                  context);
    if (test_abort_job)
        test_abort_job();
    _exit(EXIT_FAILURE);
}

static void forget_context(void)
{
    context[0] = '\0';
}

TCase *test_case(Suite *suite, const char *name)
{
    TCase *added = tcase_create(name);
    tcase_add_checked_fixture(added, forget_context, NULL);
    suite_add_tcase(suite, added);
    return added;
}

int test_run(Suite *suite)
{
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, test_rank == 0 ? CK_ENV : CK_SILENT);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    if (passed)
        test_assert_options_used();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

void *test_alloc(size_t bytes)
{
    void *memory = calloc(pgs_max(bytes, 1), 1);
    ck_assert_msg(memory, "no memory for %zu bytes", bytes);
    return memory;
}
