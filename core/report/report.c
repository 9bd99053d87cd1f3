/* Runs the report from start to finish. */
#include "core/report/report.h"

#include <errno.h>
#include <string.h>

#include "core/host/job.h"
#include "core/report/output.h"
#include "core/report/parts.h"
#include "core/report/rank.h"
#include "core/report/snapshot.h"
#include "core/report/stream.h"
#include "core/report/summary.h"
#include "core/report/trace.h"
#include "core/settings/settings.h"

bool pgs_reporting;

static struct pgs_output json, trace;

const char *pgs_path_name(enum pgs_path path)
{
    static const char *const names[PGS_PATHS] = {"shm", "multi-node", "nccl", "host"};
    return names[path];
}

static bool wants_summary(void)
{
    return pgs_settings.report || *pgs_settings.report_json;
}

static bool wants_files(void)
{
    return *pgs_settings.report_json || *pgs_settings.trace;
}

bool pgs_report_is_due(void)
{
    return pgs_reporting && (wants_summary() || wants_files());
}

void pgs_report_start(void)
{
    const bool wants_recent =
        pgs_settings.timeout > 0 && pgs_settings.on_timeout == PGS_ON_TIMEOUT_WARN;
    if (!wants_summary() && !wants_files() && !wants_recent)
        return;
    const int programs_errno = errno;
    pgs_output_open(&json, "PGSHIM_REPORT_JSON", pgs_settings.report_json);
    pgs_output_open(&trace, "PGSHIM_TRACE", pgs_settings.trace);
    if (*pgs_output_replaceable_path(&json) &&
        strcmp(pgs_output_replaceable_path(&json), pgs_output_replaceable_path(&trace)) == 0) {
        pgs_say("warning: PGSHIM_TRACE is ignored: PGSHIM_REPORT_JSON names the same file");
        pgs_output_close(&trace);
    }
    const bool has_files = wants_files() && pgs_parts_start(pgs_output_replaceable_path(&json),
                                                            pgs_output_replaceable_path(&trace));
    if (*pgs_settings.trace || wants_recent)
        pgs_trace_start(*pgs_settings.trace ? pgs_settings.trace_calls : PGS_RECENT_CALLS);
    if (wants_summary() && pgs_settings.report_sites)
        pgs_sites_start();
    pgs_tallies_start();
    pgs_ticks_start();
    pgs_snapshots_start(has_files);
    pgs_job.before_abort = pgs_snapshots_end_early;
    pgs_reporting = true;
    errno = programs_errno;
}

void pgs_report_abort(void)
{
    if (pgs_reporting)
        pgs_snapshots_end_early("MPI_Abort");
}

/* Up a binomial tree, to rank 0. */
static void gather(struct pgs_rows *rows)
{
    const int rank = pgs_job.rank;
    int bit = 1;
    for (; bit < pgs_job.size && !(rank & bit); bit *= 2)
        if (rank + bit < pgs_job.size)
            pgs_stream_receive(rank + bit, pgs_rows_read, rows);
    pgs_rows_sort(rows);
    if (rank > 0)
        pgs_stream_send(rank - bit, pgs_rows_write, rows);
}

static void finish_summary(struct pgs_elapsed run)
{
    struct pgs_rows rows = {0};
    pgs_rank_add_rows(&rows, run);
    pgs_rank_add_hidden_waits(&rows, run);
    pgs_rows_close(&rows, pgs_job.rank);
    gather(&rows);
    struct pgs_summary summary = pgs_summarize(&rows, true);
    if (pgs_settings.report && pgs_job.rank == 0)
        pgs_summary_print(&summary);
    if (pgs_output_begin(&json))
        pgs_summary_write_json(json.stream, &summary);
    pgs_output_close(&json);
    pgs_rows_free(&rows);
}

void pgs_report_finish(void)
{
    if (!pgs_reporting)
        return;
    pgs_reporting = false;
    const struct pgs_elapsed run = pgs_elapsed_now();
    /* Snapshots go on until all are here, since another rank may be stuck. */
    PMPI(Barrier)(pgs_job.comm);
    pgs_snapshots_stop();
    if (wants_summary())
        finish_summary(run);
    if (*pgs_settings.trace)
        pgs_trace_gather(pgs_output_begin(&trace));
    pgs_output_close(&trace);
    pgs_trace_stop();
}
