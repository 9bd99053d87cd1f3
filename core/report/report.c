/* Takes events from all threads, and runs the report from start to finish. */
#include "core/report/report.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/float_mode.h"
#include "core/host/job.h"
#include "core/report/counters.h"
#include "core/report/output.h"
#include "core/settings/settings.h"

#define RECENT 6

_Static_assert(MPI_MAX_OBJECT_NAME <= PGS_ROW_TEXT, "a row holds any communicator's name");

bool pgs_reporting;

/* No MPI call is made under the lock: the host's progress loop may ask for the recent calls. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool recording;
static struct pgs_event recent[RECENT];
static size_t events;
static uint64_t *late_ns; /* for each world rank */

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

void pgs_report_start(void)
{
    bool wants_recent = pgs_settings.timeout > 0 && pgs_settings.on_timeout == PGS_ON_TIMEOUT_WARN;
    pgs_output_open(&json, "PGSHIM_REPORT_JSON", pgs_settings.report_json);
    pgs_output_open(&trace, "PGSHIM_TRACE", pgs_settings.trace);
    if (*pgs_settings.trace)
        pgs_trace_start(pgs_settings.trace_calls);
    if (wants_summary())
        late_ns = calloc((size_t)pgs_job.size, sizeof *late_ns);
    pgs_reporting = recording = wants_summary() || *pgs_settings.trace || wants_recent;
}

void pgs_report_event(const struct pgs_event *event)
{
    int64_t ended = pgs_now();
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    if (event->comm != MPI_COMM_NULL)
        PMPI(Comm_get_name)(event->comm, name, &length);

    pthread_mutex_lock(&lock);
    if (recording) {
        pgs_trace_add(event, ended, pgs_counters_add(event, ended, name));
        recent[events++ % RECENT] = *event;
    }
    pthread_mutex_unlock(&lock);
}

void pgs_report_late(int world_rank, int64_t waited_ns)
{
    pthread_mutex_lock(&lock);
    if (recording && late_ns && world_rank >= 0 && world_rank < pgs_job.size && waited_ns > 0)
        late_ns[world_rank] += (uint64_t)waited_ns;
    pthread_mutex_unlock(&lock);
}

uint64_t pgs_report_count(const char *call, const char *path, const char *detail)
{
    pthread_mutex_lock(&lock);
    uint64_t count = pgs_counters_find(call, path, detail);
    pthread_mutex_unlock(&lock);
    return count;
}

void pgs_report_recent(char *text, size_t capacity)
{
    pthread_mutex_lock(&lock);
    snprintf(text, capacity, "%s", events > 0 ? "" : "none");
    for (size_t i = events - pgs_min(events, RECENT); i < events; i++) {
        const struct pgs_event *event = &recent[i % RECENT];
        size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%s (%zu B, %s)", used > 0 ? ", " : "",
                 event->call, event->bytes, pgs_path_name(event->path));
    }
    pthread_mutex_unlock(&lock);
}

void pgs_report_finish(void)
{
    pthread_mutex_lock(&lock);
    pgs_reporting = recording = false;
    events = 0;
    pthread_mutex_unlock(&lock);

    if (*pgs_settings.trace)
        pgs_trace_finish(pgs_output_begin(&trace));
    pgs_output_close(&trace);

    struct pgs_summary summary = {0};
    pthread_mutex_lock(&lock);
    pgs_counters_drain(&summary);
    pthread_mutex_unlock(&lock);
    if (wants_summary())
        pgs_summary_gather(&summary, late_ns);
    if (pgs_settings.report && pgs_job.rank == 0)
        pgs_summary_print(&summary);
    if (pgs_output_begin(&json)) {
        struct pgs_float_mode mode = pgs_float_enter();
        pgs_summary_write_json(&summary, json.stream);
        pgs_float_leave(mode);
    }
    pgs_output_close(&json);

    free(summary.calls.row);
    free(summary.comms.row);
    free(late_ns);
    late_ns = NULL;
}
