#include "tools/bench/results.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/values.h"
#include "tools/bench/ranks.h"

static int contender_named(struct bench_results *results, const char *name)
{
    for (int i = 0; i < results->contender_count; i++)
        if (strcmp(results->contenders[i], name) == 0)
            return i;
    if (results->contender_count == BENCH_MAX_CONTENDERS)
        bench_fail("there is room for only %d contenders", BENCH_MAX_CONTENDERS);
    snprintf(results->contenders[results->contender_count], BENCH_TEXT, "%s", name);
    return results->contender_count++;
}

static struct bench_row *row_named(struct bench_results *results, const char *name, size_t bytes)
{
    size_t at = 0, count = results->row_count;
    while (at < count && strcmp(results->rows[at].name, name) != 0)
        at++;
    for (; at < count && strcmp(results->rows[at].name, name) == 0; at++) {
        if (results->rows[at].bytes == bytes)
            return &results->rows[at];
        if (results->rows[at].bytes > bytes)
            break;
    }
    results->rows = bench_resize(results->rows, ++results->row_count * sizeof *results->rows);
    struct bench_row *row = &results->rows[at];
    memmove(row + 1, row, (count - at) * sizeof *row);
    *row = (struct bench_row){.bytes = bytes};
    snprintf(row->name, sizeof row->name, "%s", name);
    return row;
}

void bench_results_add(struct bench_results *results, const char *contender, const char *name,
                       size_t bytes, double seconds)
{
    int column = contender_named(results, contender);
    struct bench_samples *samples = &row_named(results, name, bytes)->samples[column];
    size_t at = samples->count++;
    samples->seconds = bench_resize(samples->seconds, samples->count * sizeof seconds);
    for (; at > 0 && samples->seconds[at - 1] > seconds; at--)
        samples->seconds[at] = samples->seconds[at - 1];
    samples->seconds[at] = seconds;
}

void bench_results_free(struct bench_results *results)
{
    for (size_t row = 0; row < results->row_count; row++)
        for (int i = 0; i < results->contender_count; i++)
            free(results->rows[row].samples[i].seconds);
    free(results->rows);
    *results = (struct bench_results){0};
}

double bench_median(const struct bench_row *row, int contender)
{
    const struct bench_samples *samples = &row->samples[contender];
    if (samples->count == 0)
        return NAN;
    return (samples->seconds[(samples->count - 1) / 2] + samples->seconds[samples->count / 2]) / 2;
}

int bench_best_rival(const struct bench_row *row)
{
    int best = -1;
    for (int i = 1; i < BENCH_MAX_CONTENDERS; i++)
        if (row->samples[i].count && (best < 0 || bench_median(row, i) < bench_median(row, best)))
            best = i;
    return best;
}

double bench_speedup(const struct bench_row *row)
{
    int rival = bench_best_rival(row);
    return rival < 0 ? NAN : bench_median(row, rival) / bench_median(row, 0);
}

struct bench_summary bench_summarize(const struct bench_results *results)
{
    struct bench_summary summary = {0};
    double logarithms = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        double speedup = bench_speedup(&results->rows[i]);
        if (isnan(speedup))
            continue;
        logarithms += log(speedup);
        summary.geometric_mean = exp(logarithms / (double)++summary.rows);
        if (!summary.worst || speedup < bench_speedup(summary.worst))
            summary.worst = &results->rows[i];
    }
    return summary;
}

void bench_results_save(const struct bench_results *results, FILE *file)
{
    for (int i = 0; i < results->contender_count; i++)
        for (size_t at = 0; at < results->row_count; at++) {
            const struct bench_row *row = &results->rows[at];
            for (size_t sample = 0; sample < row->samples[i].count; sample++)
                fprintf(file, "%s %s %zu %.6e\n", results->contenders[i], row->name, row->bytes,
                        row->samples[i].seconds[sample]);
        }
}

static bool add_line(struct bench_results *results, const char *line)
{
    /* These characters need no escaping in JSON or SVG. */
#define WORD " %47[-A-Za-z0-9_.+/]"
    char contender[BENCH_TEXT], name[BENCH_TEXT], size[BENCH_TEXT], time[BENCH_TEXT], more;
    size_t bytes;
    if (sscanf(line, WORD WORD WORD WORD " %c", contender, name, size, time, &more) != 4 ||
        !pgs_parse_bytes(size, &bytes))
        return false;
    char *end;
    double seconds = strtod(time, &end);
    if (*end || !isfinite(seconds) || seconds <= 0)
        return false;
    bench_results_add(results, contender, name, bytes, seconds);
    return true;
}

void bench_results_load(struct bench_results *results, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        bench_fail("cannot read %s: %s", path, strerror(errno));
    char line[8 * BENCH_TEXT];
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        char first = line[strspn(line, " \t\r\n")];
        if (first && first != '#' && !add_line(results, line))
            bench_fail("%s:%d: expected a contender, a name, bytes and seconds", path, number);
    }
    fclose(file);
    if (results->row_count == 0)
        bench_fail("%s holds no samples", path);
}

const char *bench_size_text(size_t bytes, char text[BENCH_TEXT])
{
    text[0] = '\0';
    if (bytes % PGS_KIB != 0)
        snprintf(text, BENCH_TEXT, "%zuB", bytes);
    else if (bytes > 0)
        pgs_format_bytes(bytes, text);
    return text;
}
