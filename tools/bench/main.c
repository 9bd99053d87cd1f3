/* pgshim-bench: runs one mode and shows its results. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/error.h"
#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/samples.h"

static FILE *open_or_fail(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        bench_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

static void close_or_fail(FILE *file, const char *path)
{
    if (ferror(file) | fclose(file))
        bench_fail("cannot write %s: %s", path, strerror(errno));
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return other && stat(path, &one) == 0 && stat(other, &two) == 0 && S_ISREG(one.st_mode) &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

static void measure(const struct bench_options *options, struct bench_results *results)
{
    if (options->mode->start)
        options->mode->start();
    else
        MPI_Init(NULL, NULL);
    bench_ranks_start();
    if (bench_ranks.rank == 0 && bench_ranks.size == 1)
        pgs_say("this is a single rank; try: mpiexec -n 2 -bind-to core pgshim-bench");
    if (!options->alone && !bench_has_pgshim())
        bench_fail("the MPI_* functions do not lead to a pgshim for this MPI; check LD_PRELOAD and "
                   "LD_LIBRARY_PATH");
    if (bench_ranks.rank == 0 && options->save) /* now, so that no samples are lost */
        close_or_fail(open_or_fail(options->save, "a"), options->save);
    options->mode->run(options, results);
    bench_ranks_stop();
    MPI_Finalize();
}

static void show(const struct bench_options *options, const struct bench_results *results)
{
    char made_up[2 * BENCH_TEXT];
    snprintf(made_up, sizeof made_up, "%s, %d ranks%s%s", options->mode->name, bench_ranks.size,
             bench_ranks.crowded ? ", oversubscribed" : "",
             options->mpi_memory ? ", MPI_Alloc_mem" : "");
    const char *title = options->title  ? options->title
                        : options->load ? options->mode->name
                                        : made_up;

    /* The table comes first, so that a file that cannot be written loses nothing. */
    if (options->json)
        bench_print_json(results, title, stdout);
    else
        bench_print_table(results, options->mode->figure, options->mode->small, title, stdout);
    fflush(stdout);
    if (options->save) {
        FILE *file = open_or_fail(options->save, "a");
        bench_samples_save(results, file);
        close_or_fail(file, options->save);
    }
    if (options->svg) {
        if (bench_summarize(results, SIZE_MAX).rows == 0)
            bench_fail("--svg draws speedups, and these results have only one contender");
        if (is_same_file(options->svg, options->load) || is_same_file(options->svg, options->save))
            bench_fail("--svg would replace the samples in %s", options->svg);
        FILE *file = open_or_fail(options->svg, "w");
        bench_print_chart(results, title, file);
        close_or_fail(file, options->svg);
    }
    close_or_fail(stdout, "the results");
}

int main(int argc, char **argv)
{
    struct bench_options options = bench_options_parse(argc, argv);
    struct bench_results results = {0};
    if (options.load)
        bench_samples_load(&results, options.load);
    else
        measure(&options, &results);
    if (options.distance != BENCH_ANY_DISTANCE && !bench_results_keep(&results, options.distance))
        bench_fail("--distance: no sample was taken at that distance");
    if (bench_ranks.rank == 0)
        show(&options, &results);
    bench_results_free(&results);
    return EXIT_SUCCESS;
}
