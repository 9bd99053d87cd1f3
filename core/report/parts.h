/* How the files of the report fit together: counters.c and trace.c record on every rank, and at the
 * end summary.c adds the ranks up for table.c and json.c. */
#ifndef PGS_CORE_REPORT_PARTS_H
#define PGS_CORE_REPORT_PARTS_H

#include <stdio.h>

#include "core/report/event.h"

struct pgs_totals {
    uint64_t count, staged, bytes, ns;
};

static inline void pgs_totals_add(struct pgs_totals *sum, const struct pgs_totals *more)
{
    sum->count += more->count;
    sum->staged += more->staged;
    sum->bytes += more->bytes;
    sum->ns += more->ns;
}

#define PGS_ROW_TEXT 128

/* Plain bytes, so that ranks can send it. A communicator's row has only a name and totals. */
struct pgs_row {
    char name[PGS_ROW_TEXT];
    char detail[PGS_ROW_TEXT];
    enum pgs_path path;
    struct pgs_totals totals;
};

/* Sorted by name, path and detail. */
struct pgs_rows {
    struct pgs_row *row;
    size_t count, capacity;
};

struct pgs_summary {
    struct pgs_rows calls, comms;
    uint64_t late_ns;   /* that all ranks waited for late ones */
    uint64_t latest_ns; /* of which for the one that was late most */
    int latest_rank;
};

/* Adds to the row with the same key, or inserts one. */
void pgs_rows_add(struct pgs_rows *rows, const struct pgs_row *row);

/* Sums the rows from `first` on that share its name and path; returns the index after them. */
size_t pgs_rows_group(const struct pgs_rows *rows, size_t first, struct pgs_totals *totals);

/* Collective: turns each rank's own rows into the job's on rank 0. `late_ns` has the time that this
 * rank waited for each world rank, or is NULL. */
void pgs_summary_gather(struct pgs_summary *summary, const uint64_t *late_ns);

void pgs_summary_print(const struct pgs_summary *summary);
void pgs_summary_write_json(const struct pgs_summary *summary, FILE *file);

/* The caller keeps these from running at once. `comm` is a name that outlives the trace, or NULL.
 */
void pgs_trace_start(size_t most_calls);
void pgs_trace_add(const struct pgs_event *event, int64_t ended, const char *comm);

/* Collective: writes all ranks' calls to rank 0's `file`, which may be NULL, and frees them. */
void pgs_trace_finish(FILE *file);

/* A JSON string with its quotes, which is also safe on a terminal, from any bytes. */
#define PGS_QUOTED_TEXT (6 * PGS_ROW_TEXT + 3)
const char *pgs_quote(const char *bytes, char text[PGS_QUOTED_TEXT]);

/* Messages between world ranks. A receive returns the bytes that it got. */
void pgs_report_send(const void *data, size_t bytes, int rank);
size_t pgs_report_receive(void *data, size_t capacity, int rank);

#endif
