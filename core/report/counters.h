/* This rank's counters. The caller keeps these functions from running at once. */
#ifndef PGS_CORE_REPORT_COUNTERS_H
#define PGS_CORE_REPORT_COUNTERS_H

#include "core/report/parts.h"

/* Counts a call on the communicator of this name ("" if it has none). Returns a copy of the name
 * that lasts until the counters are drained, or NULL. */
const char *pgs_counters_add(const struct pgs_event *event, int64_t ended, const char *comm);

/* As pgs_report_count. */
uint64_t pgs_counters_find(const char *call, const char *path, const char *detail);

/* Moves everything into `summary`. */
void pgs_counters_drain(struct pgs_summary *summary);

#endif
