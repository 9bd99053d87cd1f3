#include "tools/bench/print.h"

#include <math.h>
#include <string.h>

static int name_width(const struct bench_results *results)
{
    size_t width = 0;
    for (size_t i = 0; i < results->row_count; i++)
        width = pgs_max(width, strlen(results->rows[i].name));
    return (int)width;
}

static int column_width(const struct bench_results *results, int contender)
{
    return (int)pgs_max(9, strlen(results->contenders[contender]));
}

/* Three significant digits, or more before the point. */
static void print_microseconds(double seconds, int width, FILE *file)
{
    double value = seconds * 1e6;
    int decimals = (value < 100) + (value < 10) + (value < 1) + (value < 0.1);
    if (isnan(value))
        fprintf(file, " %*s", width, "-");
    else
        fprintf(file, " %*.*f", width, decimals, value);
}

static void print_figure(const struct bench_results *results, const struct bench_row *row,
                         enum bench_figure figure, FILE *file)
{
    double own = bench_median(row, 0), speedup = bench_speedup(row);
    if (figure == BENCH_BANDWIDTH && row->bytes > 0)
        fprintf(file, " %8.1f", (double)row->bytes / own * 1e-9);
    if (isnan(speedup))
        return;
    if (figure == BENCH_OVERHEAD)
        fprintf(file, " %+10.0f ns %+6.1f%%", own * (1 - speedup) * 1e9, 100 / speedup - 100);
    if (figure == BENCH_SPEEDUP)
        fprintf(file, " %7.2fx", speedup);
    if (figure == BENCH_SPEEDUP && results->contender_count > 2)
        fprintf(file, " %s", results->contenders[bench_best_rival(row)]);
}

static void print_header(const struct bench_results *results, enum bench_figure figure, FILE *file)
{
    static const char *const figures[] = {
        [BENCH_SPEEDUP] = "  speedup",
        [BENCH_OVERHEAD] = "         added",
        [BENCH_BANDWIDTH] = "     GB/s",
    };
    fprintf(file, "%-*s %8s", name_width(results), "", "size");
    for (int i = 0; i < results->contender_count; i++)
        fprintf(file, " %*s", column_width(results, i), results->contenders[i]);
    if (figure == BENCH_BANDWIDTH || results->contender_count > 1)
        fputs(figures[figure], file);
    fputs(figure == BENCH_SPEEDUP && results->contender_count > 2 ? " over\n" : "\n", file);
}

static void print_summary(const struct bench_results *results, size_t small, FILE *file)
{
    char size[BENCH_TEXT];
    struct bench_summary all = bench_summarize(results, SIZE_MAX);
    struct bench_summary smallest = bench_summarize(results, small);
    if (all.rows == 0)
        return;
    fprintf(file, "geometric mean of %zu: %.2fx; ", all.rows, all.geometric_mean);
    if (small > 0 && smallest.rows > 0)
        fprintf(file, "of %zu up to %s: %.2fx; ", smallest.rows, bench_size_text(small, size),
                smallest.geometric_mean);
    fprintf(file, "worst: %.2fx, %s %s\n", bench_speedup(all.worst), all.worst->name,
            bench_size_text(all.worst->bytes, size));
}

void bench_print_table(const struct bench_results *results, enum bench_figure figure, size_t small,
                       const char *title, FILE *file)
{
    char size[BENCH_TEXT];
    fprintf(file, "%s; medians in microseconds\n", title);
    print_header(results, figure, file);
    for (size_t at = 0; at < results->row_count; at++) {
        const struct bench_row *row = &results->rows[at];
        fprintf(file, "%-*s %8s", name_width(results), row->name,
                bench_size_text(row->bytes, size));
        for (int i = 0; i < results->contender_count; i++)
            print_microseconds(bench_median(row, i), column_width(results, i), file);
        print_figure(results, row, figure, file);
        fputc('\n', file);
    }
    if (figure == BENCH_SPEEDUP)
        print_summary(results, small, file);
}

static void print_json_row(const struct bench_results *results, const struct bench_row *row,
                           FILE *file)
{
    fprintf(file, "{\"name\": \"%s\", \"bytes\": %zu, \"seconds\": {", row->name, row->bytes);
    const char *comma = "";
    for (int i = 0; i < results->contender_count; i++)
        if (row->samples[i].count) {
            fprintf(file, "%s\"%s\": %.4e", comma, results->contenders[i], bench_median(row, i));
            comma = ", ";
        }
    fputc('}', file);
    if (!isnan(bench_speedup(row)))
        fprintf(file, ", \"speedup\": %.4g, \"over\": \"%s\"", bench_speedup(row),
                results->contenders[bench_best_rival(row)]);
    fputc('}', file);
}

void bench_print_json(const struct bench_results *results, const char *title, FILE *file)
{
    fprintf(file, "{\n  \"version\": 1,\n  \"title\": \"%s\",\n  \"rows\": [", title);
    for (size_t i = 0; i < results->row_count; i++) {
        fputs(i ? ",\n    " : "\n    ", file);
        print_json_row(results, &results->rows[i], file);
    }
    fputs("\n  ]", file);
    struct bench_summary summary = bench_summarize(results, SIZE_MAX);
    if (summary.worst) {
        fprintf(file, ",\n  \"geometric_mean\": %.4g,\n  \"worst\": ", summary.geometric_mean);
        print_json_row(results, summary.worst, file);
    }
    fputs("\n}\n", file);
}
