/* The communicators of destroyed groups. A host gives a freed communicator's identity to the next
 * one, which would then receive whatever was sent to the old group and never taken. So each rests
 * here while later groups come and go, and is emptied before it is freed. Thread-safe. */
#ifndef PGS_SHIM_TEAMS_RETIRED_H
#define PGS_SHIM_TEAMS_RETIRED_H

#include "core/host/host.h"

/* After the group of this id has left its control channel. */
void pgs_retire(MPI_Comm comm, uint64_t group);

/* When MPI ends. */
void pgs_retired_free_all(void);

#endif
