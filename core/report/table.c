/* The report as a table on stderr. */
#include <inttypes.h>
#include <string.h>

#include "core/host/job.h"
#include "core/report/parts.h"
#include "core/settings/settings.h"
#include "core/settings/values.h"

#define NOTES_TEXT 1024
#define COMMS_SHOWN 10

/* In whole numbers, because the program's locale may have a decimal comma. */
static const char *seconds(uint64_t ns, char text[PGS_VALUE_TEXT])
{
    snprintf(text, PGS_VALUE_TEXT, "%" PRIu64 ".%06" PRIu64, ns / 1000000000, ns / 1000 % 1000000);
    return text;
}

/* Adds "what" to a line's notes, with its count unless it holds for all of the line's calls. */
static void note(char notes[NOTES_TEXT], const char *what, uint64_t count, uint64_t all)
{
    if (!*what || count == 0)
        return;
    size_t used = strlen(notes);
    snprintf(notes + used, NOTES_TEXT - used, "%s%s", used > 0 ? "; " : "  ", what);
    used = strlen(notes);
    if (count < all)
        snprintf(notes + used, NOTES_TEXT - used, " (%" PRIu64 ")", count);
}

static void print_calls(const struct pgs_rows *calls)
{
    int width = (int)strlen("call");
    for (size_t i = 0; i < calls->count; i++)
        width = (int)pgs_max((size_t)width, strlen(calls->row[i].name));
    pgs_say("%-*s  %-10s %10s %14s %12s  algorithm or reason", width, "call", "path", "count",
            "bytes", "seconds");

    for (size_t first = 0, end = 0; first < calls->count; first = end) {
        struct pgs_totals sum;
        char notes[NOTES_TEXT] = "";
        char time[PGS_VALUE_TEXT];
        end = pgs_rows_group(calls, first, &sum);
        for (size_t i = first; i < end; i++)
            note(notes, calls->row[i].detail, calls->row[i].totals.count, sum.count);
        note(notes, "staged", sum.staged, sum.count);
        pgs_say("%-*s  %-10s %10" PRIu64 " %14" PRIu64 " %12s%s", width, calls->row[first].name,
                pgs_path_name(calls->row[first].path), sum.count, sum.bytes, seconds(sum.ns, time),
                notes);
    }
}

static bool is_slower(const struct pgs_row *a, const struct pgs_row *b)
{
    return a->totals.ns != b->totals.ns ? a->totals.ns > b->totals.ns : a < b;
}

/* The named communicator that took the most time after `last`, which may be NULL. */
static const struct pgs_row *next_slowest(const struct pgs_rows *comms, const struct pgs_row *last)
{
    const struct pgs_row *found = NULL;
    for (size_t i = 0; i < comms->count; i++) {
        const struct pgs_row *row = &comms->row[i];
        if ((!last || is_slower(last, row)) && (!found || is_slower(row, found)))
            found = row;
    }
    return found;
}

static void print_comms(const struct pgs_rows *comms)
{
    if (comms->count == 1 && strcmp(comms->row[0].name, "MPI_COMM_WORLD") == 0)
        return;
    const struct pgs_row *row = next_slowest(comms, NULL);
    for (int shown = 0; row && shown < COMMS_SHOWN; shown++, row = next_slowest(comms, row)) {
        char name[PGS_QUOTED_TEXT];
        char time[PGS_VALUE_TEXT];
        pgs_say("communicator %s: %" PRIu64 " calls, %" PRIu64 " bytes, %s s",
                pgs_quote(row->name, name), row->totals.count, row->totals.bytes,
                seconds(row->totals.ns, time));
    }
    if (row)
        pgs_say("PGSHIM_REPORT_JSON lists %zu more communicators", comms->count - COMMS_SHOWN);
}

void pgs_summary_print(const struct pgs_summary *summary)
{
    pgs_say("report: totals over %d rank%s of %s%s", pgs_job.size, pgs_job.size == 1 ? "" : "s",
            pgs_host.version, pgs_settings.disable ? ", with PGSHIM_DISABLE set" : "");
    print_calls(&summary->calls);
    print_comms(&summary->comms);
    char all[PGS_VALUE_TEXT];
    char most[PGS_VALUE_TEXT];
    if (summary->late_ns > 0)
        pgs_say("waited %s s for late ranks; rank %d was late most (%s s)",
                seconds(summary->late_ns, all), summary->latest_rank,
                seconds(summary->latest_ns, most));
}
