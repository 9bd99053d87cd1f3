/* The report as a table on stderr. */
#include <inttypes.h>
#include <string.h>

#include "core/host/job.h"
#include "core/report/quote.h"
#include "core/report/summary.h"
#include "core/settings/settings.h"

#define NOTES_TEXT 1024
#define COMMS_SHOWN 10
#define SPREADS_SHOWN 5
#define SITES_SHOWN 5

struct figure {
    char text[32];
};

static struct figure seconds(uint64_t ns)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%06" PRIu64, ns / 1000000000,
             ns / 1000 % 1000000);
    return figure;
}

static struct figure percent(uint64_t part, uint64_t whole)
{
    struct figure figure;
    const uint64_t tenths =
        whole ? (uint64_t)(((unsigned __int128)part * 1000 + whole / 2) / whole) : 0;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%" PRIu64 "%%", tenths / 10,
             tenths % 10);
    return figure;
}

static const char *quote(const char *name, char text[NOTES_TEXT])
{
    FILE *stream = fmemopen(memset(text, 0, NOTES_TEXT), NOTES_TEXT - 1, "w");
    if (stream) {
        pgs_quote(stream, name);
        fclose(stream);
    }
    return text;
}

static bool is_slower(const struct pgs_row *a, const struct pgs_row *b)
{
    return a->totals.ns != b->totals.ns ? a->totals.ns > b->totals.ns : a < b;
}

/* The row that took the most time after `last`, which may be NULL. */
static const struct pgs_row *next_slowest(const struct pgs_rows *rows, const struct pgs_row *last)
{
    const struct pgs_row *found = NULL;
    for (size_t i = 0; i < rows->count; i++) {
        const struct pgs_row *row = &rows->row[i];
        if ((!last || is_slower(last, row)) && (!found || is_slower(row, found)))
            found = row;
    }
    return found;
}

static int width_of_names(const struct pgs_rows *rows)
{
    size_t width = strlen("call");
    for (size_t i = 0; i < rows->count; i++)
        width = pgs_max(width, strlen(rows->row[i].name));
    return (int)width;
}

/* Adds "what" to a line's notes, with its count unless it holds for all of the line's calls. */
static void note(char notes[NOTES_TEXT], const char *what, uint64_t count, uint64_t all)
{
    if (count == 0)
        return;
    size_t used = strlen(notes);
    snprintf(notes + used, NOTES_TEXT - used, "%s%s", used > 0 ? "; " : "  ", what);
    used = strlen(notes);
    if (count < all)
        snprintf(notes + used, NOTES_TEXT - used, " (%" PRIu64 ")", count);
}

static void print_calls(const struct pgs_summary *summary)
{
    const struct pgs_rows calls = pgs_rows_of(summary->rows, PGS_ROW_CALL);
    const struct pgs_rows details = pgs_rows_of(summary->rows, PGS_ROW_DETAIL);
    const int width = width_of_names(&calls);
    pgs_say("%-*s  %-10s %10s %14s %12s  algorithm or reason", width, "call", "path", "count",
            "bytes", "seconds");
    for (const struct pgs_row *call = NULL; (call = next_slowest(&calls, call));) {
        const struct pgs_totals *sum = &call->totals;
        char notes[NOTES_TEXT] = "";
        for (size_t i = 0; i < details.count; i++)
            if (pgs_row_is_detail_of(&details.row[i], call))
                note(notes, details.row[i].detail, details.row[i].totals.count, sum->count);
        note(notes, "staged", sum->staged, sum->count);
        pgs_say("%-*s  %-10s %10" PRIu64 " %14" PRIu64 " %12s%s", width, call->name,
                pgs_path_name(call->path), sum->count, sum->bytes, seconds(sum->ns).text, notes);
    }
}

static void print_spreads(const struct pgs_summary *summary)
{
    const struct pgs_rows calls = pgs_rows_of(summary->rows, PGS_ROW_CALL);
    const struct pgs_row *call = NULL;
    for (int shown = 0; shown < SPREADS_SHOWN && (call = next_slowest(&calls, call));) {
        const struct pgs_range range = pgs_summary_range(summary, call, call->time);
        if (call->totals.background > 0)
            continue;
        if (shown++ == 0)
            pgs_say("%7s %8s %12s %12s %12s  (seconds on a rank)", "of run", "waiting", "least",
                    "mean", "most");
        pgs_say("%7s %8s %12s %12s %12s  %s (%s), most on rank %d",
                percent(call->totals.ns, summary->run_ns).text,
                call->path == PGS_PATH_HOST && call->totals.waited_ns == 0
                    ? "?"
                    : percent(call->totals.waited_ns, call->totals.ns).text,
                seconds(range.least).text, seconds(call->totals.ns / (uint64_t)summary->ranks).text,
                seconds(range.most).text, call->name, pgs_path_name(call->path), range.most_rank);
    }
}

static void print_sites(const struct pgs_summary *summary)
{
    const struct pgs_rows sites = pgs_rows_of(summary->rows, PGS_ROW_SITE);
    const struct pgs_row *site = NULL;
    for (int shown = 0; shown < SITES_SHOWN && (site = next_slowest(&sites, site)); shown++) {
        char object[NOTES_TEXT];
        const char *slash = strrchr(site->detail, '/');
        pgs_say("call site %s+0x%" PRIx64 ": %s of the run in %s",
                quote(slash ? slash + 1 : site->detail, object), (uint64_t)site->number - 1,
                percent(site->totals.ns, summary->run_ns).text, site->name);
    }
    if (sites.count > 0 && *pgs_settings.report_json)
        pgs_say("for functions, lines and charts, run pgshim-report on the JSON");
    else if (sites.count > 0)
        pgs_say("for functions, lines and charts, set PGSHIM_REPORT_JSON and run pgshim-report");
}

static void print_comms(const struct pgs_summary *summary)
{
    const struct pgs_rows comms = pgs_rows_of(summary->rows, PGS_ROW_COMM);
    if (comms.count == 1 && strcmp(comms.row[0].name, "MPI_COMM_WORLD") == 0)
        return;
    const struct pgs_row *row = next_slowest(&comms, NULL);
    for (int shown = 0; row && shown < COMMS_SHOWN; shown++, row = next_slowest(&comms, row)) {
        char name[NOTES_TEXT];
        pgs_say("communicator %s: %" PRIu64 " calls, %" PRIu64 " bytes, %s s",
                quote(row->name, name), row->totals.count, row->totals.bytes,
                seconds(row->totals.ns).text);
    }
    if (row)
        pgs_say("PGSHIM_REPORT_JSON lists %zu more communicators", comms.count - COMMS_SHOWN);
}

static void print_head(const struct pgs_summary *summary)
{
    pgs_say("report: totals over %d rank%s of %s%s", summary->ranks, summary->ranks == 1 ? "" : "s",
            pgs_host.version, pgs_settings.disable ? ", with PGSHIM_DISABLE set" : "");
    if (summary->ending)
        pgs_say("rank %" PRId64
                " ends the job early (%s), so this is what %d of %d ranks had so far",
                summary->ending->number, summary->ending->name, summary->ranks, pgs_job.size);
    pgs_say(
        "the run took %s s; the ranks spent %s of it in MPI, and %s waiting there for late ranks",
        seconds(summary->longest_run_ns).text, percent(summary->mpi_ns, summary->run_ns).text,
        percent(summary->waited_ns, summary->run_ns).text);
}

void pgs_summary_print(const struct pgs_summary *summary)
{
    print_head(summary);
    print_calls(summary);
    print_comms(summary);
    print_spreads(summary);
    print_sites(summary);
    if (summary->latest)
        pgs_say("waited %s s for late ranks; rank %" PRId64 " was late most (%s s)",
                seconds(summary->waited_ns).text, summary->latest->number,
                seconds(summary->latest->totals.ns).text);
}
