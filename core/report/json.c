/* The report as JSON. docs/report.md describes the members; they may be added to, never changed. */
#include <errno.h>
#include <inttypes.h>

#include "core/host/job.h"
#include "core/report/quote.h"
#include "core/report/summary.h"
#include "core/report/tally.h"
#include "core/settings/settings.h"

struct json {
    FILE *file;
    const struct pgs_summary *summary;
    bool first; /* nothing has been written into the innermost object or list */
    int depth;
};

/* The members of the whole, and the objects in its lists, each start a line. */
static void begin_value(struct json *json, const char *key)
{
    if (!json->first)
        fputc(',', json->file);
    if (json->depth == 1 || (!key && json->depth > 0))
        fprintf(json->file, "\n%*s", 2 * json->depth, "");
    else if (!json->first)
        fputc(' ', json->file);
    if (key)
        fprintf(json->file, "\"%s\": ", key);
    json->first = false;
}

static void open_with(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->file);
    json->first = true;
    json->depth++;
}

static void close_with(struct json *json, char bracket)
{
    fputc(bracket, json->file);
    json->first = false;
    json->depth--;
}

static void put_word(struct json *json, const char *key, const char *word)
{
    begin_value(json, key);
    fputs(word, json->file);
}

static void put_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    pgs_quote(json->file, text);
}

static void put_number(struct json *json, const char *key, uint64_t number)
{
    begin_value(json, key);
    fprintf(json->file, "%" PRIu64, number);
}

static void put_seconds(struct json *json, const char *key, uint64_t ns)
{
    begin_value(json, key);
    fprintf(json->file, "%" PRIu64 ".%09" PRIu64, ns / PGS_SECOND, ns % PGS_SECOND);
}

static void put_rank(struct json *json, const char *key, int64_t rank)
{
    if (rank < 0)
        put_word(json, key, "null");
    else
        put_number(json, key, (uint64_t)rank);
}

static void put_totals(struct json *json, const struct pgs_row *row)
{
    put_number(json, "count", row->totals.count);
    put_number(json, "staged", row->totals.staged);
    put_number(json, "bytes", row->totals.bytes);
    put_seconds(json, "seconds", row->totals.ns);
    put_seconds(json, "waiting_seconds", row->totals.waited_ns);
}

static void put_range(struct json *json, const char *key, const struct pgs_row *row,
                      struct pgs_range range, uint64_t sum)
{
    range = pgs_summary_range(json->summary, row, range);
    open_with(json, key, '{');
    put_seconds(json, "least", range.least);
    put_seconds(json, "mean", sum / pgs_max(1, (size_t)json->summary->ranks));
    put_seconds(json, "most", range.most);
    put_rank(json, "least_rank", range.least_rank);
    put_rank(json, "most_rank", range.most_rank);
    close_with(json, '}');
}

static void put_spread(struct json *json, const struct pgs_row *row)
{
    open_with(json, "over_ranks", '{');
    put_range(json, "all", row, row->time, row->totals.ns);
    put_range(json, "waiting", row, row->waiting, row->totals.waited_ns);
    put_range(json, "moving", row, row->moving, row->totals.ns - row->totals.waited_ns);
    close_with(json, '}');
}

static void put_list(struct json *json, const char *key, enum pgs_row_kind kind,
                     void (*put_members)(struct json *json, const struct pgs_row *row))
{
    const struct pgs_rows rows = pgs_rows_of(json->summary->rows, kind);
    open_with(json, key, '[');
    for (size_t i = 0; i < rows.count; i++) {
        open_with(json, NULL, '{');
        put_members(json, &rows.row[i]);
        close_with(json, '}');
    }
    close_with(json, ']');
}

static void put_call(struct json *json, const struct pgs_row *call)
{
    const struct pgs_rows details = pgs_rows_of(json->summary->rows, PGS_ROW_DETAIL);
    put_text(json, "call", call->name);
    put_text(json, "path", pgs_path_name(call->path));
    put_totals(json, call);
    put_number(json, "background", call->totals.background);
    put_spread(json, call);
    open_with(json, "details", '[');
    for (size_t i = 0; i < details.count; i++) {
        if (!pgs_row_is_detail_of(&details.row[i], call))
            continue;
        open_with(json, NULL, '{');
        put_text(json, "name", details.row[i].detail);
        put_totals(json, &details.row[i]);
        close_with(json, '}');
    }
    close_with(json, ']');
}

static void put_comm(struct json *json, const struct pgs_row *row)
{
    put_text(json, "name", row->name);
    put_totals(json, row);
}

static void put_size(struct json *json, const struct pgs_row *row)
{
    put_text(json, "call", row->name);
    put_number(json, "from_bytes", row->number > 0 ? (uint64_t)1 << (row->number - 1) : 0);
    put_totals(json, row);
}

static void put_site(struct json *json, const struct pgs_row *row)
{
    put_text(json, "call", row->name);
    put_text(json, "object", row->detail);
    put_number(json, "address", (uint64_t)row->number);
    put_totals(json, row);
    put_spread(json, row);
}

static void put_object(struct json *json, const struct pgs_row *row)
{
    put_text(json, "path", row->name);
    put_text(json, "build_id", row->detail);
}

static void put_flow(struct json *json, const struct pgs_row *row)
{
    put_number(json, "from", (uint64_t)row->number << pgs_traffic_shift);
    put_number(json, "to", (uint64_t)row->other << pgs_traffic_shift);
    put_number(json, "count", row->totals.count);
    put_number(json, "bytes", row->totals.bytes);
}

static void put_run(struct json *json, const struct pgs_row *row)
{
    put_rank(json, "rank", row->number);
    put_text(json, "host", row->name);
    put_seconds(json, "run_seconds", (uint64_t)row->other);
    put_seconds(json, "seconds", row->totals.ns);
    put_seconds(json, "waiting_seconds", row->totals.waited_ns);
}

static void put_late_rank(struct json *json, const struct pgs_row *row)
{
    put_rank(json, "rank", row->number);
    put_seconds(json, "seconds", row->totals.ns);
}

static void put_pending(struct json *json, const struct pgs_row *row)
{
    put_late_rank(json, row);
    put_text(json, "call", row->name);
}

static void put_lateness(struct json *json)
{
    const struct pgs_row *latest = json->summary->latest;
    open_with(json, "late", '{');
    put_seconds(json, "seconds", json->summary->waited_ns);
    put_rank(json, "rank", latest ? latest->number : -1);
    put_seconds(json, "rank_seconds", latest ? latest->totals.ns : 0);
    put_list(json, "ranks", PGS_ROW_LATE, put_late_rank);
    close_with(json, '}');
}

static void put_job(struct json *json)
{
    const struct pgs_summary *summary = json->summary;
    put_number(json, "format", 1);
    put_text(json, "pgshim", PACKAGE_VERSION);
    put_text(json, "mpi", pgs_host.version);
    put_number(json, "ranks", (uint64_t)pgs_job.size);
    put_text(json, "program", program_invocation_short_name);
    put_word(json, "disabled", pgs_settings.disable ? "true" : "false");
    put_word(json, "complete", summary->complete ? "true" : "false");
    if (summary->ending) {
        put_text(json, "ended_by", summary->ending->name);
        put_rank(json, "ended_by_rank", summary->ending->number);
    }
    put_seconds(json, "run_seconds", summary->longest_run_ns);
}

void pgs_summary_write_json(FILE *file, void *summary)
{
    struct json json = {file, summary, .first = true};
    open_with(&json, NULL, '{');
    put_job(&json);
    put_list(&json, "calls", PGS_ROW_CALL, put_call);
    put_list(&json, "communicators", PGS_ROW_COMM, put_comm);
    put_lateness(&json);
    put_list(&json, "per_rank", PGS_ROW_RANK, put_run);
    put_list(&json, "pending", PGS_ROW_PENDING, put_pending);
    put_list(&json, "sizes", PGS_ROW_SIZE, put_size);
    put_list(&json, "sites", PGS_ROW_SITE, put_site);
    put_list(&json, "objects", PGS_ROW_OBJECT, put_object);
    put_number(&json, "traffic_group", (uint64_t)1 << pgs_traffic_shift);
    put_list(&json, "traffic", PGS_ROW_TRAFFIC, put_flow);
    fputs("\n}\n", file);
}
