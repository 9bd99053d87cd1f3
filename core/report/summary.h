/* The job's rows as a table (table.c) and as JSON (json.c). Both do their arithmetic in whole
 * numbers, because the locale and the floating-point flags are the program's. */
#ifndef PGS_CORE_REPORT_SUMMARY_H
#define PGS_CORE_REPORT_SUMMARY_H

#include "core/report/rows.h"

struct pgs_summary {
    const struct pgs_rows *rows;
    bool complete; /* MPI has ended in good order */
    int ranks;     /* that have reported */
    uint64_t longest_run_ns;
    uint64_t run_ns, mpi_ns, waited_ns; /* sums over the ranks */
    const struct pgs_row *latest;       /* the PGS_ROW_LATE with the most time, or NULL */
    const struct pgs_row *ending;       /* the earliest, or NULL */
};

/* Sorts the rows. */
struct pgs_summary pgs_summarize(struct pgs_rows *rows, bool complete);

/* A row's range over all ranks. Those that lack the row count as 0, and have the number -1. */
struct pgs_range pgs_summary_range(const struct pgs_summary *summary, const struct pgs_row *row,
                                   struct pgs_range range);

/* Whether a PGS_ROW_DETAIL belongs to a PGS_ROW_CALL. */
bool pgs_row_is_detail_of(const struct pgs_row *detail, const struct pgs_row *call);

void pgs_summary_print(const struct pgs_summary *summary);
void pgs_summary_write_json(FILE *file, void *summary);

#endif
