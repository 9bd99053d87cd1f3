/* The report and the trace: what ran where, and what it cost.
 *
 * Each thread counts its calls in a tally (tally.h). A rank turns its tallies into rows (rank.h),
 * which add up over the ranks (rows.h) and are printed or written (summary.h). That happens when
 * MPI ends, and now and then before, in case it never does (snapshot.h). */
#ifndef PGS_CORE_REPORT_REPORT_H
#define PGS_CORE_REPORT_REPORT_H

#include "core/report/tally.h"
#include "core/types/op.h"

/* Whether a setting asks for events. When false, callers neither read the clock nor record. */
extern bool pgs_reporting;

/* Collective over WORLD, after the settings are agreed. */
void pgs_report_start(void);

/* This thread begins a call that it will stay in until its event. Returns the event's `began`. */
PGS_INLINE int64_t pgs_report_enter(const char *call)
{
    struct pgs_tally *tally = pgs_tally();
    if (PGS_UNLIKELY(!tally))
        return pgs_ticks();
    const int64_t noted = pgs_is_mpi_call(call) ? pgs_call_start.ticks : 0;
    const int64_t began = noted ? noted : pgs_ticks();
    pgs_call_start.ticks = 0;
    atomic_store_explicit(&tally->began, began, memory_order_relaxed);
    atomic_store_explicit(&tally->call, call, memory_order_relaxed);
    return began;
}

/* Bracket a door's work, if it may take long before it enters its call, or never does. */
void pgs_report_arrive(const char *call);
void pgs_report_leave(void);

/* These are thread-safe, and take no lock. */
void pgs_report_event(const struct pgs_event *event);

/* Data that the event does not tell of went to a rank of WORLD, or was read from it; -1 is none. */
void pgs_report_sent(int world_rank, size_t bytes);
void pgs_report_fetched(int world_rank, size_t bytes);

/* Of the collectives, only the alltoalls say who sends what to whom. */
static inline bool pgs_report_wants_blocks(int coll)
{
    return coll == PGS_ALLTOALL || pgs_coll_is_ragged_alltoall(coll);
}

void pgs_report_blocks(MPI_Comm comm, int own_rank, const struct pgs_buffer *sent);

/* This rank's calls so far that match; NULL matches anything. `detail` may also be "staged". */
uint64_t pgs_report_count(const char *call, const char *path, const char *detail);

/* Whether pgs_report_finish has something to print or write. */
bool pgs_report_is_due(void);

/* Saves what there is, because the program is about to call MPI_Abort. */
void pgs_report_abort(void);

/* Collective over WORLD: prints and writes what the settings ask for. */
void pgs_report_finish(void);

#endif
