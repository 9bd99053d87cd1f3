#include "core/report/summary.h"

#include <string.h>

struct pgs_summary pgs_summarize(struct pgs_rows *rows, bool complete)
{
    struct pgs_summary summary = {.rows = rows, .complete = complete};
    pgs_rows_sort(rows);
    for (size_t i = 0; i < rows->count; i++) {
        const struct pgs_row *row = &rows->row[i];
        if (row->kind == PGS_ROW_RANK) {
            summary.ranks++;
            summary.longest_run_ns = pgs_max(summary.longest_run_ns, (uint64_t)row->other);
            summary.run_ns += (uint64_t)row->other;
            summary.mpi_ns += row->totals.ns;
            summary.waited_ns += row->totals.waited_ns;
        } else if (row->kind == PGS_ROW_LATE) {
            if (!summary.latest || row->totals.ns > summary.latest->totals.ns)
                summary.latest = row;
        } else if (row->kind == PGS_ROW_ENDING) {
            if (!summary.ending || row->totals.ns < summary.ending->totals.ns)
                summary.ending = row;
        }
    }
    if (summary.latest) /* each was rounded by itself */
        summary.waited_ns = pgs_max(summary.waited_ns, summary.latest->totals.ns);
    return summary;
}

struct pgs_range pgs_summary_range(const struct pgs_summary *summary, const struct pgs_row *row,
                                   struct pgs_range range)
{
    if (row->ranks < summary->ranks) {
        range.least = 0;
        range.least_rank = -1;
    }
    return range;
}

bool pgs_row_is_detail_of(const struct pgs_row *detail, const struct pgs_row *call)
{
    return *detail->detail && detail->path == call->path && strcmp(detail->name, call->name) == 0;
}
