#include "tools/bench/samples.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/report/quote.h"
#include "core/settings/values.h"
#include "tools/bench/ranks.h"

void bench_samples_save(const struct bench_results *results, FILE *file)
{
    for (int i = 0; i < results->contender_count; i++)
        for (size_t at = 0; at < results->row_count; at++) {
            const struct bench_row *row = &results->rows[at];
            for (size_t index = 0; index < row->samples[i].count; index++) {
                struct bench_sample sample = row->samples[i].all[index];
                fprintf(file, "%s %s %zu %.6e", results->contenders[i], row->name, row->bytes,
                        sample.seconds);
                if (sample.distance > 0)
                    fprintf(file, " %.3e", sample.distance);
                fputc('\n', file);
            }
        }
}

static bool parse_time(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return !*end && isfinite(*seconds) && *seconds > 0;
}

static bool add_line(struct bench_results *results, const char *line)
{
#define CONTENDER " %47[^" BENCH_NOT_IN_NAMES "]"
    /* These characters need no escaping in JSON or SVG. */
#define WORD " %47[-A-Za-z0-9_.+/]"
    char contender[BENCH_TEXT], name[BENCH_TEXT], size[BENCH_TEXT], time[BENCH_TEXT];
    char distance[BENCH_TEXT], more;
    int words = sscanf(line, CONTENDER WORD WORD WORD " %47s %c", contender, name, size, time,
                       distance, &more);
    size_t bytes;
    struct bench_sample sample = {0};
    if (words < 4 || words > 5 || !pgs_parse_bytes(size, &bytes) ||
        !parse_time(time, &sample.seconds) ||
        (words == 5 && !parse_time(distance, &sample.distance)))
        return false;
    bench_results_add(results, pgs_make_printable(contender), name, bytes, sample);
    return true;
}

void bench_samples_load(struct bench_results *results, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        bench_fail("cannot read %s: %s", path, strerror(errno));
    char line[8 * BENCH_TEXT];
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        const char *text = line + pgs_byte_order_mark(line);
        char first = text[strspn(text, " \t\r\n")];
        if (first && first != '#' && !add_line(results, text))
            bench_fail("%s:%d: expected a contender, a name, bytes and seconds", path, number);
    }
    if (ferror(file))
        bench_fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    if (results->row_count == 0)
        bench_fail("%s holds no samples", path);
}
