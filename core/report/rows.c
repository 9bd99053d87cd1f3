#include "core/report/rows.h"

#include <stdlib.h>
#include <string.h>

#include "core/host/job.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare(const void *left, const void *right)
{
    const struct pgs_row *a = left;
    const struct pgs_row *b = right;
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(a->number, b->number);
    order = order ? order : ORDER(a->other, b->other);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : ORDER(a->path, b->path);
    return order ? order : strcmp(a->detail, b->detail);
}

static void widen(struct pgs_range *range, const struct pgs_range *more)
{
    if (more->least < range->least ||
        (more->least == range->least && more->least_rank < range->least_rank)) {
        range->least = more->least;
        range->least_rank = more->least_rank;
    }
    if (more->most > range->most ||
        (more->most == range->most && more->most_rank < range->most_rank)) {
        range->most = more->most;
        range->most_rank = more->most_rank;
    }
}

static void add_up(struct pgs_row *sum, const struct pgs_row *more)
{
    sum->totals.count += more->totals.count;
    sum->totals.staged += more->totals.staged;
    sum->totals.background += more->totals.background;
    sum->totals.bytes += more->totals.bytes;
    sum->totals.ns += more->totals.ns;
    sum->totals.waited_ns += more->totals.waited_ns;
    sum->ranks += more->ranks;
    widen(&sum->time, &more->time);
    widen(&sum->waiting, &more->waiting);
    widen(&sum->moving, &more->moving);
}

/* A row's two strings are one allocation. */
static void free_strings(const struct pgs_row *row)
{
    free((void *)row->name);
}

void pgs_rows_sort(struct pgs_rows *rows)
{
    if (rows->count == 0)
        return;
    qsort(rows->row, rows->count, sizeof *rows->row, compare);
    struct pgs_row *last = rows->row;
    for (size_t i = 1; i < rows->count; i++) {
        if (compare(last, &rows->row[i]) != 0) {
            *++last = rows->row[i];
            continue;
        }
        add_up(last, &rows->row[i]);
        free_strings(&rows->row[i]);
    }
    rows->count = (size_t)(last - rows->row) + 1;
}

/* Memory grows with the different keys, not with the rows that are added. */
static bool make_room(struct pgs_rows *rows)
{
    if (rows->count < rows->capacity)
        return true;
    pgs_rows_sort(rows);
    const size_t capacity = pgs_max(64, rows->count + rows->count / 2);
    struct pgs_row *more =
        capacity > rows->capacity ? realloc(rows->row, capacity * sizeof *more) : NULL;
    if (more) {
        rows->row = more;
        rows->capacity = capacity;
    }
    return rows->count < rows->capacity;
}

void pgs_rows_add(struct pgs_rows *rows, const struct pgs_row *row)
{
    const char *name = row->name ? row->name : "";
    char *strings = NULL;
    if (!make_room(rows) ||
        asprintf(&strings, "%s%c%s", name, '\0', row->detail ? row->detail : "") < 0) {
        pgs_say("warning: rank %d is out of memory, so the report lacks a row", pgs_job.rank);
        return;
    }
    struct pgs_row *copy = &rows->row[rows->count++];
    *copy = *row;
    copy->name = strings;
    copy->detail = strings + strlen(name) + 1;
}

void pgs_rows_close(struct pgs_rows *rows, int rank)
{
    pgs_rows_sort(rows);
    for (struct pgs_row *row = rows->row; row < rows->row + rows->count; row++) {
        const uint64_t all = row->totals.ns;
        const uint64_t waited = row->totals.waited_ns = pgs_min(row->totals.waited_ns, all);
        row->ranks = 1;
        row->time = (struct pgs_range){all, all, rank, rank};
        row->waiting = (struct pgs_range){waited, waited, rank, rank};
        row->moving = (struct pgs_range){all - waited, all - waited, rank, rank};
    }
}

struct pgs_rows pgs_rows_of(const struct pgs_rows *rows, enum pgs_row_kind kind)
{
    struct pgs_rows part = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (rows->row[i].kind == kind && part.count++ == 0)
            part.row = &rows->row[i];
    return part;
}

void pgs_rows_write(FILE *file, void *all)
{
    const struct pgs_rows *rows = all;
    for (size_t i = 0; i < rows->count; i++) {
        fwrite(&rows->row[i], sizeof *rows->row, 1, file);
        fprintf(file, "%s%c%s%c", rows->row[i].name, '\0', rows->row[i].detail, '\0');
    }
}

void pgs_rows_read(FILE *file, void *rows)
{
    char *name = NULL, *detail = NULL;
    size_t name_room = 0, detail_room = 0;
    struct pgs_row row;
    while (fread(&row, sizeof row, 1, file) == 1 && getdelim(&name, &name_room, '\0', file) > 0 &&
           getdelim(&detail, &detail_room, '\0', file) > 0) {
        row.name = name;
        row.detail = detail;
        pgs_rows_add(rows, &row);
    }
    free(name);
    free(detail);
}

void pgs_rows_free(struct pgs_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free_strings(&rows->row[i]);
    free(rows->row);
    *rows = (struct pgs_rows){0};
}
