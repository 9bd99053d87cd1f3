/* The report as JSON. docs/report.md describes the members; they may be added to, never changed. */
#include <inttypes.h>

#include "core/host/job.h"
#include "core/report/parts.h"
#include "core/settings/values.h"

static void write_seconds(FILE *file, const char *key, uint64_t ns)
{
    char text[PGS_VALUE_TEXT];
    fprintf(file, "\"%s\": %s", key, pgs_format_seconds((double)ns / 1e9, text));
}

static void write_totals(FILE *file, const struct pgs_totals *totals)
{
    fprintf(file, "\"count\": %" PRIu64 ", \"staged\": %" PRIu64 ", \"bytes\": %" PRIu64 ", ",
            totals->count, totals->staged, totals->bytes);
    write_seconds(file, "seconds", totals->ns);
}

/* The rows from `first` up to `end` that have a name: their detail's, or else their own. */
static void write_list(FILE *file, const struct pgs_rows *rows, size_t first, size_t end,
                       bool details)
{
    const char *comma = "";
    fputc('[', file);
    for (size_t i = first; i < end; i++) {
        const char *name = details ? rows->row[i].detail : rows->row[i].name;
        char quoted[PGS_QUOTED_TEXT];
        if (!*name)
            continue;
        fprintf(file, "%s\n%*s{\"name\": %s, ", comma, details ? 6 : 4, "",
                pgs_quote(name, quoted));
        write_totals(file, &rows->row[i].totals);
        fputc('}', file);
        comma = ",";
    }
    fputc(']', file);
}

static void write_calls(FILE *file, const struct pgs_rows *calls)
{
    fputc('[', file);
    for (size_t first = 0, end = 0; first < calls->count; first = end) {
        struct pgs_totals sum;
        char name[PGS_QUOTED_TEXT];
        end = pgs_rows_group(calls, first, &sum);
        fprintf(file, "%s\n    {\"call\": %s, \"path\": \"%s\", ", first > 0 ? "," : "",
                pgs_quote(calls->row[first].name, name), pgs_path_name(calls->row[first].path));
        write_totals(file, &sum);
        fputs(", \"details\": ", file);
        write_list(file, calls, first, end, true);
        fputc('}', file);
    }
    fputc(']', file);
}

static void write_lateness(FILE *file, const struct pgs_summary *summary)
{
    fputc('{', file);
    write_seconds(file, "seconds", summary->late_ns);
    if (summary->late_ns > 0)
        fprintf(file, ", \"rank\": %d, ", summary->latest_rank);
    else
        fputs(", \"rank\": null, ", file);
    write_seconds(file, "rank_seconds", summary->latest_ns);
    fputc('}', file);
}

void pgs_summary_write_json(const struct pgs_summary *summary, FILE *file)
{
    char host[PGS_QUOTED_TEXT];
    fprintf(file, "{\n  \"format\": 1,\n  \"pgshim\": \"%s\",\n  \"mpi\": %s,\n  \"ranks\": %d",
            PACKAGE_VERSION, pgs_quote(pgs_host.version, host), pgs_job.size);
    fputs(",\n  \"calls\": ", file);
    write_calls(file, &summary->calls);
    fputs(",\n  \"communicators\": ", file);
    write_list(file, &summary->comms, 0, summary->comms.count, false);
    fputs(",\n  \"late\": ", file);
    write_lateness(file, summary);
    fputs("\n}\n", file);
}
