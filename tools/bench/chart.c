/* Draws speedups as SVG: a group of bars for each name, a colour for each size. The scale is
 * logarithmic and bars start at 1x, so a loss looks as large as a gain of the same factor. */
#include <math.h>
#include <string.h>

#include "tools/bench/print.h"

enum {
    WIDTH = 920,
    HEIGHT = 400,
    LEFT = 60,
    RIGHT = WIDTH - 24,
    TOP = 92,
    BOTTOM = HEIGHT - 44,
    MOST_LEGEND_ENTRIES = 12
};

struct chart {
    const struct bench_results *results;
    FILE *file;
    int low, high; /* the scale runs from 2^low to 2^high */
    int sizes;     /* how many different ones there are */
    double bar;    /* width */
};

/* How many different sizes lie below `bytes`. */
static int sizes_below(const struct bench_results *results, size_t bytes)
{
    int count = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        size_t size = results->rows[i].bytes, first = 0;
        while (results->rows[first].bytes != size)
            first++;
        count += first == i && size > 0 && size < bytes;
    }
    return count;
}

static size_t group_length(const struct bench_results *results, size_t first)
{
    size_t end = first + 1;
    while (end < results->row_count &&
           strcmp(results->rows[end].name, results->rows[first].name) == 0)
        end++;
    return end - first;
}

/* In bars, with the gap; a short group still needs room for its name. */
static double group_width(const struct chart *chart, size_t length)
{
    return fmax((double)length, 0.5 * chart->sizes) + 0.25 * chart->sizes + 0.25;
}

static struct chart lay_out(const struct bench_results *results, FILE *file)
{
    struct chart chart = {results, file, .high = 1, .sizes = sizes_below(results, SIZE_MAX)};
    for (size_t i = 0; i < results->row_count; i++) {
        double exponent = log2(bench_speedup(&results->rows[i]));
        chart.low = (int)fmin(chart.low, floor(exponent));
        chart.high = (int)fmax(chart.high, ceil(exponent));
    }
    double bars = 0;
    for (size_t i = 0; i < results->row_count; i += group_length(results, i))
        bars += group_width(&chart, group_length(results, i));
    chart.bar = (RIGHT - LEFT) / bars;
    return chart;
}

static double height_of(const struct chart *chart, double speedup)
{
    return BOTTOM - (log2(speedup) - chart->low) / (chart->high - chart->low) * (BOTTOM - TOP);
}

static void draw_text(const struct chart *chart, double x, double y, int size, const char *anchor,
                      const char *text)
{
    fprintf(chart->file, "<text x='%.1f' y='%.1f' font-size='%d' text-anchor='%s'>%s</text>\n", x,
            y, size, anchor, text);
}

/* From light to dark blue as the size grows; grey without a size. */
static void draw_box(const struct chart *chart, size_t bytes, double x, double y, double width,
                     double height)
{
    static const int light[3] = {158, 208, 240}, dark[3] = {10, 48, 110};
    double share = sizes_below(chart->results, bytes) / fmax(chart->sizes - 1, 1);
    fprintf(chart->file, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='#", x, y, width,
            height);
    for (int i = 0; i < 3; i++)
        fprintf(chart->file, "%02x", bytes ? (int)(light[i] + share * (dark[i] - light[i])) : 140);
    fputs("'/>\n", chart->file);
}

static void draw_scale(const struct chart *chart)
{
    for (int exponent = chart->low; exponent <= chart->high; exponent++) {
        char label[BENCH_TEXT];
        double y = height_of(chart, exp2(exponent));
        snprintf(label, sizeof label, "%gx", exp2(exponent));
        fprintf(chart->file, "<path d='M%d %.1fH%d' stroke='%s'/>\n", LEFT, y, RIGHT,
                exponent ? "#e2e2e2" : "#333");
        draw_text(chart, LEFT - 6, y + 4, 12, "end", label);
    }
}

static void draw_legend(const struct chart *chart)
{
    int step = (chart->sizes + MOST_LEGEND_ENTRIES - 1) / MOST_LEGEND_ENTRIES, drawn = 0;
    for (int place = 0; place < chart->sizes; place += step) {
        const struct bench_row *row = chart->results->rows;
        while (row->bytes == 0 || sizes_below(chart->results, row->bytes) != place)
            row++;
        char size[BENCH_TEXT];
        double x = LEFT + 70 * drawn++;
        draw_box(chart, row->bytes, x, 60, 11, 11);
        draw_text(chart, x + 15, 70, 12, "start", bench_size_text(row->bytes, size));
    }
}

static void draw_bar(const struct chart *chart, const struct bench_row *row, double x)
{
    double speedup = bench_speedup(row);
    if (isnan(speedup))
        return;
    double tip = height_of(chart, speedup), base = height_of(chart, 1);
    draw_box(chart, row->bytes, x, fmin(tip, base), chart->bar * 0.92, fabs(tip - base));
    if (chart->bar < 14)
        return;
    char label[BENCH_TEXT];
    snprintf(label, sizeof label, "%.*f", speedup < 9.95, speedup);
    draw_text(chart, x + chart->bar * 0.46, speedup >= 1 ? tip - 3 : tip + 10, 9, "middle", label);
}

static void draw_groups(const struct chart *chart)
{
    double x = LEFT;
    for (size_t first = 0, length; first < chart->results->row_count; first += length) {
        const struct bench_row *rows = &chart->results->rows[first];
        length = group_length(chart->results, first);
        double width = group_width(chart, length) * chart->bar, middle = x + width / 2;
        for (size_t i = 0; i < length; i++)
            draw_bar(chart, &rows[i], middle + ((double)i - (double)length / 2) * chart->bar);
        draw_text(chart, middle, BOTTOM + 26, 11, "middle", rows->name);
        x += width;
    }
}

static void draw_heading(const struct chart *chart, const char *title)
{
    const struct bench_results *results = chart->results;
    struct bench_summary summary = bench_summarize(results, SIZE_MAX);
    char text[4 * BENCH_TEXT];
    snprintf(text, sizeof text, "Speed of %s over %s: %.2fx by geometric mean, %.2fx at worst",
             results->contenders[0],
             results->contender_count > 2 ? "the fastest rival in each cell"
                                          : results->contenders[1],
             summary.geometric_mean, bench_speedup(summary.worst));
    draw_text(chart, LEFT, 26, 16, "start", text);
    draw_text(chart, LEFT, 46, 12, "start", title);
}

void bench_print_chart(const struct bench_results *results, const char *title, FILE *file)
{
    struct chart chart = lay_out(results, file);
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    draw_heading(&chart, title);
    draw_legend(&chart);
    draw_scale(&chart);
    draw_groups(&chart);
    fputs("</svg>\n", file);
}
