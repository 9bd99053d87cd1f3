/* A large collective on device buffers as a series of small ones on pinned memory. */
#ifndef PGS_GPU_SLICED_H
#define PGS_GPU_SLICED_H

#include "core/engine/task.h"

/* No rule selects it: the ranks vote for it, having checked that their counts match. It takes
 * movers in a reduction too. */
extern const struct pgs_algorithm pgs_algorithm_sliced;

#endif
