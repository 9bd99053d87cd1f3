#include "core/host/job.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/machine/thread.h"

struct pgs_job pgs_job = {.timeout = PGS_FOREVER};
PGS_THREAD_LOCAL bool pgs_inside_host;

bool pgs_job_has_other_callers(void)
{
    return pgs_job.callbacks > 0 ||
           (pgs_job.thread_level == MPI_THREAD_MULTIPLE && pgs_threads_include_a_stranger());
}

int pgs_job_first_rank_with(bool yes)
{
    int rank = yes ? pgs_job.rank : INT_MAX;
    PMPI(Allreduce)(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, pgs_job.comm);
    return rank;
}

bool pgs_job_all_succeeded(bool succeeded, struct pgs_error *error)
{
    int failed = pgs_job_first_rank_with(!succeeded);
    if (failed == INT_MAX)
        return true;
    PMPI(Bcast)(error, sizeof *error, MPI_BYTE, failed, pgs_job.comm);
    if (failed > 0)
        pgs_fail(error, error->code, "on rank %d, %s", failed, error->text);
    return false;
}

void pgs_job_abort(const char *format, ...)
{
    char text[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pgs_say("%s", text);
    if (pgs_job.before_abort)
        pgs_job.before_abort(text);
    /* Lets the launcher pass the message on, and ranks that are stuck elsewhere add theirs. */
    usleep(300 * 1000);
    if (!pgs_inside_host)
        PMPI(Abort)(MPI_COMM_WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}
