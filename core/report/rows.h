/* The report's figures, as rows that add up: those of a rank's threads, and then those of the
 * ranks.
 */
#ifndef PGS_CORE_REPORT_ROWS_H
#define PGS_CORE_REPORT_ROWS_H

#include <stdio.h>

#include "core/report/event.h"

/* With the members of the key that each kind uses. Ranks are those of WORLD. */
enum pgs_row_kind {
    PGS_ROW_CALL,    /* name, path */
    PGS_ROW_DETAIL,  /* name, path, detail */
    PGS_ROW_SIZE,    /* name, number: the size class */
    PGS_ROW_SITE,    /* name, detail: the object, number: the offset in it */
    PGS_ROW_OBJECT,  /* name: its path, detail: its build id */
    PGS_ROW_COMM,    /* name */
    PGS_ROW_TRAFFIC, /* number, other: the groups of ranks that sent and that received */
    PGS_ROW_RANK,    /* number, name: its host, other: how long it has run, in nanoseconds */
    PGS_ROW_LATE,    /* number: the rank that others have waited for */
    PGS_ROW_PENDING, /* number: a rank, name: the call that it is in */
    PGS_ROW_ENDING   /* number: a rank, name: how it has ended the job; its time is when */
};

struct pgs_totals {
    uint64_t count, staged, background, bytes, ns, waited_ns;
};

/* Of one figure, over the ranks that have the row. */
struct pgs_range {
    uint64_t least, most;
    int least_rank, most_rank;
};

struct pgs_row {
    enum pgs_row_kind kind;
    enum pgs_path path;
    int64_t number, other;
    const char *name, *detail; /* may be NULL in a row to be added, and are then empty */
    struct pgs_totals totals;
    int ranks; /* that have the row; 0 until the rank's rows are closed */
    struct pgs_range time, waiting, moving;
};

/* Zero it to start. */
struct pgs_rows {
    struct pgs_row *row;
    size_t count, capacity;
};

/* Copies the row and its strings. Without the memory for that, the report lacks it. */
void pgs_rows_add(struct pgs_rows *rows, const struct pgs_row *row);

/* Sorts the rows by their keys, and adds up those of one key. */
void pgs_rows_sort(struct pgs_rows *rows);

/* Declares that the rows are all of this rank's, so that they can meet another's. */
void pgs_rows_close(struct pgs_rows *rows, int rank);

/* The sorted rows of one kind, which still belong to `rows`. */
struct pgs_rows pgs_rows_of(const struct pgs_rows *rows, enum pgs_row_kind kind);

/* Pass a struct pgs_rows between the processes of a job. Reading adds to it. */
void pgs_rows_write(FILE *file, void *rows);
void pgs_rows_read(FILE *file, void *rows);

void pgs_rows_free(struct pgs_rows *rows);

#endif
