#include "core/report/snapshot.h"

#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/host/job.h"
#include "core/machine/thread.h"
#include "core/report/parts.h"
#include "core/report/rank.h"
#include "core/report/summary.h"
#include "core/settings/settings.h"

/* The pause between snapshots grows with the run, with the job and with what one costs. */
#define SHORTEST_PAUSE (250 * PGS_MILLISECOND)
#define LONGEST_PAUSE (60 * PGS_SECOND)
#define RUN_PER_PAUSE 40
#define PAUSE_PER_RANK (2 * PGS_MILLISECOND)
#define PAUSE_PER_COST 50

/* Whoever adds the parts up lets the others save theirs first. */
#define HEAD_START (50 * PGS_MILLISECOND)

/* For the last snapshot. */
#define PATIENCE (10 * PGS_SECOND)

static pthread_t thread;
static pid_t owner; /* of the thread, while there is one */
static bool keeps_files;
static sem_t wake, saved;
static const char *_Atomic ending;

/* The program may yet call MPI_Finalize from a later destructor, so this ending prints no table. */
static const char exiting[] = "exit without MPI_Finalize";

/* Returns whether the semaphore was posted in time. */
static bool await(sem_t *semaphore, int64_t limit)
{
    for (const int64_t end = pgs_now() + limit; limit > 0; limit = end - pgs_now()) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + limit) / PGS_SECOND;
        until.tv_nsec = (until.tv_nsec + limit) % PGS_SECOND;
        if (sem_timedwait(semaphore, &until) == 0)
            return true;
    }
    return false;
}

static struct pgs_rows own_rows(const char *how_ended)
{
    struct pgs_rows rows = {0};
    const struct pgs_elapsed run = pgs_elapsed_now();
    pgs_rank_add_rows(&rows, run);
    if (how_ended)
        pgs_rows_add(&rows, &(struct pgs_row){PGS_ROW_ENDING, .number = pgs_job.rank,
                                              .name = how_ended, .totals.ns = (uint64_t)run.ns});
    pgs_rows_close(&rows, pgs_job.rank);
    return rows;
}

/* Returns the pause until the next. */
static int64_t take_snapshot(void)
{
    const int64_t began = pgs_now();
    struct pgs_rows rows = own_rows(NULL);
    pgs_parts_save(&rows);
    if (pgs_job.rank == 0 && !pgs_parts_are_claimed())
        pgs_parts_publish(&rows);
    pgs_rows_free(&rows);
    const size_t by_run = pgs_min((size_t)pgs_elapsed_now().ns / RUN_PER_PAUSE, LONGEST_PAUSE);
    const size_t by_job = pgs_max(SHORTEST_PAUSE, (size_t)pgs_job.size * PAUSE_PER_RANK);
    return (int64_t)pgs_max(pgs_max(by_run, by_job), (size_t)(pgs_now() - began) * PAUSE_PER_COST);
}

/* Of the ranks that end together one adds the parts up, and the others must not have it killed. */
static bool publish_last(struct pgs_rows *rows)
{
    pgs_parts_save(rows);
    if (!pgs_parts_claim()) {
        for (const int64_t end = pgs_now() + PATIENCE; pgs_parts_are_claimed() && pgs_now() < end;)
            usleep(HEAD_START / PGS_MICROSECOND);
        return false;
    }
    usleep((SHORTEST_PAUSE + 2 * HEAD_START) / PGS_MICROSECOND);
    pgs_parts_publish(rows);
    return true;
}

static void take_last_snapshot(void)
{
    struct pgs_rows rows = own_rows(ending);
    const bool speaks = !keeps_files || publish_last(&rows);
    if (speaks && pgs_settings.report && ending != exiting) {
        const struct pgs_summary summary = pgs_summarize(&rows, false);
        pgs_summary_print(&summary);
    }
    if (speaks && keeps_files)
        pgs_parts_unclaim();
    pgs_rows_free(&rows);
}

/* Then no file of this thread's takes a number that the program has just closed and expects back.
 */
static void take_own_descriptors(void)
{
#ifdef SYS_close_range
    const unsigned unshare_first = 2; /* CLOSE_RANGE_UNSHARE */
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, unshare_first) == 0) {
        close(STDIN_FILENO);
        close(STDOUT_FILENO);
    }
#endif
}

static void *run(void *unused)
{
    if (keeps_files) {
        take_own_descriptors();
        for (int64_t pause = SHORTEST_PAUSE + (pgs_job.rank == 0) * HEAD_START;
             !await(&wake, pause);)
            pause = take_snapshot();
    } else {
        while (sem_wait(&wake) != 0)
            continue;
    }
    if (ending)
        take_last_snapshot();
    sem_post(&saved);
    return unused;
}

void pgs_snapshots_start(bool has_files)
{
    keeps_files = has_files;
    if (!keeps_files && !pgs_settings.report)
        return;
    sem_init(&wake, 0, 0);
    sem_init(&saved, 0, 0);
    const int failure = pgs_thread_start(&thread, run, NULL, "pgshim-report");
    if (failure)
        pgs_say("warning: rank %d will leave no report if the job ends early: no thread: %s",
                pgs_job.rank, strerror(failure));
    else
        owner = getpid();
}

void pgs_snapshots_end_early(const char *how)
{
    if (owner != getpid())
        return;
    atomic_compare_exchange_strong(&ending, &(const char *){NULL}, how);
    sem_post(&wake);
    if (await(&saved, PATIENCE))
        sem_post(&saved); /* for the next thread that comes here */
}

__attribute__((destructor)) static void end_at_exit(void)
{
    if (keeps_files && !ending)
        pgs_snapshots_end_early(exiting);
}

void pgs_snapshots_stop(void)
{
    if (owner != getpid())
        return;
    sem_post(&wake);
    pthread_join(thread, NULL);
    owner = 0;
    if (keeps_files)
        pgs_parts_remove();
}
