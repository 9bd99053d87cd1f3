/* The bridge between pgshim's process groups and MPI communicators. */
#ifndef PG_MPI_H
#define PG_MPI_H

#include <mpi.h>

#include "pg.h"

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Collective over `comm`, an intracommunicator within MPI_COMM_WORLD. The group has the same ranks
 * but its own traffic, so `comm` may be freed. `options` may be NULL. */
pg_status pg_group_from_comm(MPI_Comm comm, const pg_group_options *options, pg_group **group);

/* Collective over the group: a new communicator with the same ranks and the error handler of
 * MPI_COMM_WORLD. The caller frees it with MPI_Comm_free. */
pg_status pg_group_to_comm(pg_group *group, MPI_Comm *comm);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
