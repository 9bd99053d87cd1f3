/* The timeline, in the Trace Event JSON that Perfetto opens. Each rank keeps its latest calls in a
 * ring. At the end the ranks stream their text through rank 0 in turn, so nothing needs a shared
 * file system and no rank holds more than its own ring. */
#ifndef PGS_CORE_REPORT_TRACE_H
#define PGS_CORE_REPORT_TRACE_H

#include <stdio.h>

#include "core/report/event.h"

/* As many as a warning of a timeout lists. */
#define PGS_RECENT_CALLS 6

/* Whether there is a ring. */
extern bool pgs_tracing;

void pgs_trace_start(size_t most_calls);

/* Thread-safe. `comm` is a name that outlives the trace, or NULL. */
void pgs_trace_add(const struct pgs_event *event, int64_t ended, const char *comm, uint64_t waited);

/* This rank's last few calls, oldest first, on one line. Calls no MPI. */
void pgs_trace_list_recent(char *text, size_t capacity);

/* A file is the head, the ranks' parts with commas between them, and the tail. */
#define PGS_TRACE_HEAD "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define PGS_TRACE_TAIL "\n]}\n"

/* This rank's part, with at most so many calls. `clock_shift` leads to rank 0's clock. */
void pgs_trace_write_part(FILE *file, size_t most_calls, int64_t clock_shift);

/* Collective: writes all ranks' calls to rank 0's `file`, which may be NULL. */
void pgs_trace_gather(FILE *file);

void pgs_trace_stop(void);

#endif
