/* Handing an operation to the host, as algorithms like any other. */
#ifndef PGS_ALGOS_HOST_HOST_H
#define PGS_ALGOS_HOST_HOST_H

#include "core/engine/task.h"

/* Any collective, as nonblocking calls that every host runs correctly. All that needs the other
 * ranks is posted by `start`, so it advances inside any MPI function; the last step is local. */
extern const struct pgs_algorithm pgs_host_collective;

/* The program's own call, which the task's `original` makes. */
extern const struct pgs_algorithm pgs_host_original;

/* A send of the one block of `send`, or a receive into that of `recv`, on the team's communicator.
 * The task's envelope names the peer. */
extern const struct pgs_algorithm pgs_host_message;

#endif
