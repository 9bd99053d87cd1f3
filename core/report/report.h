/* Counters of what ran where, and the report and the trace that are made from them. */
#ifndef PGS_CORE_REPORT_REPORT_H
#define PGS_CORE_REPORT_REPORT_H

#include "core/report/event.h"

/* Whether a setting asks for events. When false, callers neither read the clock nor record. */
extern bool pgs_reporting;

/* Local, after the settings are agreed. */
void pgs_report_start(void);

/* All thread-safe. */
void pgs_report_event(const struct pgs_event *event);
void pgs_report_late(int world_rank, int64_t waited_ns); /* this rank waited for that one */

/* This rank's calls so far that match; NULL matches anything. `detail` may also be "staged". */
uint64_t pgs_report_count(const char *call, const char *path, const char *detail);

/* This rank's last few calls, oldest first, on one line. Calls no MPI. */
void pgs_report_recent(char *text, size_t capacity);

/* Collective over WORLD: prints and writes what the settings ask for, and frees everything. */
void pgs_report_finish(void);

#endif
