/* Adds up the ranks' counters. Rows travel one at a time, so a rank that is short of memory loses
 * rows but never leaves another waiting. */
#include <stdlib.h>
#include <string.h>

#include "core/host/job.h"
#include "core/report/parts.h"

#define RANKS_AT_ONCE 512

void pgs_report_send(const void *data, size_t bytes, int rank)
{
    PMPI(Send)(data, (int)bytes, MPI_BYTE, rank, PGS_TAG_REPORT, pgs_job.comm);
}

size_t pgs_report_receive(void *data, size_t capacity, int rank)
{
    MPI_Status status;
    int bytes = 0;
    if (PMPI(Recv)(data, (int)capacity, MPI_BYTE, rank, PGS_TAG_REPORT, pgs_job.comm, &status) ==
        MPI_SUCCESS)
        PMPI(Get_count)(&status, MPI_BYTE, &bytes);
    return (size_t)bytes;
}

static int compare_calls(const struct pgs_row *a, const struct pgs_row *b)
{
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : (int)a->path - (int)b->path;
}

static int compare(const struct pgs_row *a, const struct pgs_row *b)
{
    int order = compare_calls(a, b);
    return order != 0 ? order : strcmp(a->detail, b->detail);
}

static bool make_room(struct pgs_rows *rows)
{
    if (rows->count < rows->capacity)
        return true;
    size_t capacity = pgs_max(16, 2 * rows->capacity);
    struct pgs_row *more = realloc(rows->row, capacity * sizeof *more);
    if (!more) {
        pgs_say("warning: rank %d is out of memory, so the report lacks a row", pgs_job.rank);
        return false;
    }
    rows->row = more;
    rows->capacity = capacity;
    return true;
}

void pgs_rows_add(struct pgs_rows *rows, const struct pgs_row *row)
{
    size_t low = 0;
    for (size_t high = rows->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(&rows->row[middle], row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < rows->count && compare(&rows->row[low], row) == 0) {
        pgs_totals_add(&rows->row[low].totals, &row->totals);
    } else if (make_room(rows)) {
        memmove(&rows->row[low + 1], &rows->row[low], (rows->count++ - low) * sizeof *row);
        rows->row[low] = *row;
    }
}

size_t pgs_rows_group(const struct pgs_rows *rows, size_t first, struct pgs_totals *totals)
{
    size_t end = first;
    *totals = (struct pgs_totals){0};
    while (end < rows->count && compare_calls(&rows->row[first], &rows->row[end]) == 0)
        pgs_totals_add(totals, &rows->row[end++].totals);
    return end;
}

/* Up a binomial tree; an empty message ends a rank's rows. */
static void gather_rows(struct pgs_rows *rows)
{
    int rank = pgs_job.rank;
    int bit = 1;
    for (; bit < pgs_job.size && !(rank & bit); bit *= 2) {
        struct pgs_row row;
        while (rank + bit < pgs_job.size && pgs_report_receive(&row, sizeof row, rank + bit) > 0)
            pgs_rows_add(rows, &row);
    }
    if (rank == 0)
        return;
    for (size_t i = 0; i < rows->count; i++)
        pgs_report_send(&rows->row[i], sizeof rows->row[i], rank - bit);
    pgs_report_send(NULL, 0, rank - bit);
}

static void gather_lateness(struct pgs_summary *summary, const uint64_t *late_ns)
{
    static const uint64_t none[RANKS_AT_ONCE];
    for (int first = 0; first < pgs_job.size; first += RANKS_AT_ONCE) {
        uint64_t sums[RANKS_AT_ONCE] = {0};
        int count = (int)pgs_min(RANKS_AT_ONCE, (size_t)(pgs_job.size - first));
        PMPI(Reduce)
        (late_ns ? late_ns + first : none, sums, count, MPI_UINT64_T, MPI_SUM, 0, pgs_job.comm);
        for (int i = 0; i < count; i++) {
            summary->late_ns += sums[i];
            if (sums[i] > summary->latest_ns) {
                summary->latest_ns = sums[i];
                summary->latest_rank = first + i;
            }
        }
    }
}

void pgs_summary_gather(struct pgs_summary *summary, const uint64_t *late_ns)
{
    gather_rows(&summary->calls);
    gather_rows(&summary->comms);
    gather_lateness(summary, late_ns);
}
