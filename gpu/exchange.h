/* Alltoall(v) for device buffers across nodes, in bounded host memory. */
#ifndef PGS_GPU_EXCHANGE_H
#define PGS_GPU_EXCHANGE_H

#include "core/engine/task.h"

/* No rule selects it: the ranks vote for it, having checked that their counts match and that no
 * call is in place. Its task ends with the copy of its own block perhaps under way. */
extern const struct pgs_algorithm pgs_algorithm_exchange;

void pgs_exchange_destroy(struct pgs_team *team);

#endif
