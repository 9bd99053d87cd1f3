/* Calls that a known host gets wrong. An answer must not change once a communicator has warmed up,
 * so these take pgshim's path from the first. */
#ifndef PGS_SHIM_HOST_BUGS_H
#define PGS_SHIM_HOST_BUGS_H

#include "core/engine/team.h"
#include "core/types/op.h"

/* Reads only what all ranks agree on. pgs_must_not_use_host covers the bugs that hosts share. */
bool pgs_host_may_break(const struct pgs_team *team, const struct pgs_op *op);

#endif
