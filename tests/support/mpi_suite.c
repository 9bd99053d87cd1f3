#include "tests/support/mpi_suite.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void abort_job(void)
{
    int finalized;
    PMPI_Finalized(&finalized);
    if (finalized)
        return;
    /* A launcher drops the output that it has not forwarded when the abort arrives. */
    usleep(100000);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void test_mpi_join(void)
{
    PMPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &test_size);
    test_abort_job = abort_job;
}

int test_mpi_main(Suite *(*make)(void), int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    test_mpi_join();
    ck_assert_int_ge(provided, thread_level);
    int status = test_run(make());
    MPI_Finalize();
    return status;
}

uint64_t test_count(const char *call, const char *path, const char *detail)
{
    typedef uint64_t counter(const char *, const char *, const char *);
    static counter *_Atomic count;
    if (!count)
        count =
            (counter *)dlsym(dlopen("libpgshim.so.0", RTLD_LAZY | RTLD_NOLOAD), "pg_report_count");
    ck_assert_msg(count, "pgshim is neither preloaded nor linked");
    return count(call, path, detail);
}

void test_assert_path(const char *file, int line, const char *call, const char *path,
                      const char *detail, uint64_t before)
{
    if ((path || detail) && test_count(call, path, detail) == before)
        test_fail(file, line, "no %s took the expected path (%s, %s)", call ? call : "call",
                  path ? path : "any", detail ? detail : "any");
}
