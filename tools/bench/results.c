#include "tools/bench/results.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/settings/values.h"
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
                       size_t bytes, struct bench_sample sample)
{
    int column = contender_named(results, contender);
    struct bench_samples *samples = &row_named(results, name, bytes)->samples[column];
    size_t at = samples->count++;
    samples->all = bench_resize(samples->all, samples->count * sizeof sample);
    for (; at > 0 && samples->all[at - 1].seconds > sample.seconds; at--)
        samples->all[at] = samples->all[at - 1];
    samples->all[at] = sample;
}

/* The geometric mean of the known distances in [least, end); NAN if there are none. */
static double mean_distance(const struct bench_results *results, double least, double end)
{
    double logarithms = 0, count = 0;
    for (size_t row = 0; row < results->row_count; row++)
        for (int i = 0; i < results->contender_count; i++) {
            const struct bench_samples *samples = &results->rows[row].samples[i];
            for (size_t at = 0; at < samples->count; at++) {
                double distance = samples->all[at].distance;
                if (distance > 0 && distance >= least && distance < end) {
                    logarithms += log(distance);
                    count++;
                }
            }
        }
    return count > 0 ? exp(logarithms / count) : NAN;
}

/* Between the two clusters that the distances form, or infinite if they form one. */
static double find_boundary(const struct bench_results *results)
{
    double boundary = mean_distance(results, 0, INFINITY), near = NAN, far = NAN;
    for (int pass = 0; pass < 32; pass++) {
        near = mean_distance(results, 0, boundary);
        far = mean_distance(results, boundary, INFINITY);
        boundary = sqrt(near * far);
    }
    return far >= BENCH_FARTHER * near ? boundary : INFINITY;
}

size_t bench_results_keep(struct bench_results *results, enum bench_distance distance)
{
    const double boundary = find_boundary(results);
    size_t total = 0;
    for (size_t row = 0; row < results->row_count; row++)
        for (int i = 0; i < results->contender_count; i++) {
            struct bench_samples *samples = &results->rows[row].samples[i];
            size_t kept = 0;
            for (size_t at = 0; at < samples->count; at++) {
                double own = samples->all[at].distance;
                if (own > 0 && distance == (own < boundary ? BENCH_NEAR : BENCH_FAR))
                    samples->all[kept++] = samples->all[at];
            }
            total += samples->count = kept;
        }
    return total;
}

void bench_results_free(struct bench_results *results)
{
    for (size_t row = 0; row < results->row_count; row++)
        for (int i = 0; i < results->contender_count; i++)
            free(results->rows[row].samples[i].all);
    free(results->rows);
    *results = (struct bench_results){0};
}

double bench_median(const struct bench_row *row, int contender)
{
    const struct bench_samples *samples = &row->samples[contender];
    if (samples->count == 0)
        return NAN;
    return (samples->all[(samples->count - 1) / 2].seconds +
            samples->all[samples->count / 2].seconds) /
           2;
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

struct bench_summary bench_summarize(const struct bench_results *results, size_t most_bytes)
{
    struct bench_summary summary = {0};
    double logarithms = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        double speedup = bench_speedup(&results->rows[i]);
        if (isnan(speedup) || results->rows[i].bytes > most_bytes)
            continue;
        logarithms += log(speedup);
        summary.geometric_mean = exp(logarithms / (double)++summary.rows);
        if (!summary.worst || speedup < bench_speedup(summary.worst))
            summary.worst = &results->rows[i];
    }
    return summary;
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
