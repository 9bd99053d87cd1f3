#include "tools/compare.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/error.h"
#include "core/settings/settings.h"

/* It goes first, so that cold caches count against pgshim. */
enum side {
    WITH,
    WITHOUT,
    SIDES
};

static const char *const side_names[SIDES] = {"with pgshim", "without pgshim"};

struct job {
    const struct comparison *comparison;
    const char *reports[SIDES]; /* both NULL unless PGSHIM_REPORT_JSON asks for them */
    off_t input_at;             /* -1 unless stdin is a file */
    double seconds[SIDES][MOST_RUNS];
};

static bool is_a_rank(void)
{
    return getenv("PMI_RANK") || getenv("PMIX_RANK") || getenv("OMPI_COMM_WORLD_RANK");
}

static bool preloads_by_itself(char **command)
{
    for (char **word = command; *word; word++)
        if (strcmp(basename(*word), "pgshim-run") == 0)
            return true;
    return false;
}

/* "run.json" becomes "run.without.json". */
static const char *name_of_other_report(const char *report)
{
    const char *dot = strrchr(basename(report), '.');
    const int stem = (int)(dot && dot > basename(report) ? (size_t)(dot - report) : strlen(report));
    char *name = NULL;
    return asprintf(&name, "%.*s.without%s", stem, report, report + stem) < 0 ? NULL : name;
}

/* PGSHIM_DISABLE also holds back a pgshim that a module has preloaded, or that the program links.
 */
static void become_run(const struct job *job, enum side side)
{
    const struct comparison *comparison = job->comparison;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setenv("PGSHIM_DISABLE", side == WITH ? "0" : "1", 1);
    if (side == WITHOUT)
        setenv("PGSHIM_TRACE", "", true);
    if (job->reports[side])
        setenv("PGSHIM_REPORT_JSON", job->reports[side], 1);
    if (job->input_at >= 0)
        lseek(STDIN_FILENO, job->input_at, SEEK_SET);
    const bool preloads =
        (side == WITH || job->reports[side]) && !preloads_by_itself(comparison->command);
    comparison->execute(comparison->command, preloads ? comparison->library : NULL);
}

/* Returns the exit status, as a shell has it. */
static int run(struct job *job, enum side side, int turn)
{
    int status = 0;
    pgs_say("run %d of %d %s", turn + 1, job->comparison->runs, side_names[side]);
    const int64_t began = pgs_now();
    const pid_t child = fork();
    if (child == 0)
        become_run(job, side);
    if (child < 0 || waitpid(child, &status, 0) != child) {
        pgs_say("cannot run %s: %s", job->comparison->command[0], strerror(errno));
        return EXIT_OWN_FAILURE;
    }
    job->seconds[side][turn] = (double)(pgs_now() - began) / PGS_SECOND;
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (status != 0)
        pgs_say("the run %s has failed with status %d, so there is nothing to compare",
                side_names[side], status);
    return status;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the times, prints them and returns their median. */
static double print_side(double *seconds, int runs, enum side side)
{
    char range[96] = "";
    qsort(seconds, (size_t)runs, sizeof *seconds, by_value);
    const double median = (seconds[(runs - 1) / 2] + seconds[runs / 2]) / 2;
    if (runs > 1)
        snprintf(range, sizeof range, " (the median of %d runs, from %.3f to %.3f s)", runs,
                 seconds[0], seconds[runs - 1]);
    pgs_say("%-14s %9.3f s%s", side_names[side], median, range);
    return median;
}

/* As one argument of a command for the shell. */
static void print_file(const char *name)
{
    bool is_plain = true;
    for (const char *at = name; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("/._-", *at);
    fprintf(stderr, " %s%s", is_plain ? "" : "'", *name == '-' ? "./" : "");
    for (const char *at = name; *at; at++)
        fputs(*at == '\'' ? "'\\''" : (char[]){*at, '\0'}, stderr);
    fputs(is_plain ? "" : "'", stderr);
}

static void print_gain(struct job *job)
{
    const int runs = job->comparison->runs;
    const double without = print_side(job->seconds[WITHOUT], runs, WITHOUT);
    const double with = print_side(job->seconds[WITH], runs, WITH);
    const bool gains = with <= without;
    pgs_say("with pgshim the job runs %.2f times as fast, and takes %.1f%% %s time", without / with,
            100 * (gains ? without - with : with - without) / without, gains ? "less" : "more");
    if (runs == 1)
        pgs_say("one run of each cannot tell a small change from noise; --runs 5 can");
    else if (job->seconds[gains ? WITH : WITHOUT][runs - 1] >=
             job->seconds[gains ? WITHOUT : WITH][0])
        pgs_say("the two ranges overlap, so that may be noise");
    if (!job->reports[WITH])
        return;
    fputs("pgshim: to see which calls have changed, run: pgshim-report", stderr);
    print_file(job->reports[WITHOUT]);
    print_file(job->reports[WITH]);
    fputc('\n', stderr);
}

int compare(const struct comparison *comparison)
{
    static struct job job;
    if (is_a_rank()) {
        pgs_say("--compare starts the job twice, so it goes before the launcher: "
                "pgshim-run --compare mpiexec -n N PROGRAM");
        return EXIT_OWN_FAILURE;
    }
    pgs_settings = pgs_settings_preview();
    const char *report = pgs_settings.report_json;
    if (*report && (job.reports[WITHOUT] = name_of_other_report(report)))
        job.reports[WITH] = report;
    job.comparison = comparison;
    job.input_at = lseek(STDIN_FILENO, 0, SEEK_CUR);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    int status = 0;
    for (int i = 0; i < SIDES * comparison->runs && status == 0; i++)
        status = run(&job, (enum side)(i % SIDES), i / SIDES);
    if (status == 0)
        print_gain(&job);
    return status;
}
