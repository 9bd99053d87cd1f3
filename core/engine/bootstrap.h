/* How the ranks of MPI_COMM_WORLD become a job. */
#ifndef PGS_CORE_ENGINE_BOOTSTRAP_H
#define PGS_CORE_ENGINE_BOOTSTRAP_H

#include "core/error.h"

/* Collective over WORLD, once MPI runs. Reads the settings, makes them equal on all ranks and
 * fills pgs_job. A bad setting on any rank fails on all. */
bool pgs_job_start(struct pgs_error *error);
void pgs_job_stop(void);

#endif
