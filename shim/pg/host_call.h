/* The native door's way to let the host run a collective. All that needs the other ranks is posted
 * by `start`, so the call advances inside any MPI function; the last step is local. */
#ifndef PGS_SHIM_PG_HOST_CALL_H
#define PGS_SHIM_PG_HOST_CALL_H

#include "core/engine/task.h"

extern const struct pgs_algorithm pgs_host_call;

/* Matches pgs_host_call on other ranks. The host sees only copies of the buffers, so an abandoned
 * call gives the program's own back. */
extern const struct pgs_algorithm pgs_host_call_on_copies;

#endif
