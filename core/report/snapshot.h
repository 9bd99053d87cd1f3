/* Keeps the report of a job that never reaches MPI_Finalize. A launcher ends most ranks of such a
 * job with SIGKILL, and signals are the program's anyway, so no handler is involved. Instead a
 * thread on each rank saves the rank's part now and then, and that of rank 0 adds the parts up
 * (parts.h). */
#ifndef PGS_CORE_REPORT_SNAPSHOT_H
#define PGS_CORE_REPORT_SNAPSHOT_H

#include <stdbool.h>

/* Without files, all that is kept is the table of a rank that ends the job. */
void pgs_snapshots_start(bool has_files);

/* This rank is about to end the job, as `how` says, so it makes the last snapshot. That is left to
 * the thread and waited for only so long, since the caller may be a signal handler. */
void pgs_snapshots_end_early(const char *how);

/* Stops the thread and removes this rank's part. */
void pgs_snapshots_stop(void);

#endif
