/* Contenders that run one algorithm each. The library chooses for itself and reads its settings
 * only once, so these drive the copy of the engine that is linked into pgshim-bench. */
#ifndef BENCH_ENGINE_H
#define BENCH_ENGINE_H

#include "core/engine/task.h"
#include "tools/bench/collectives.h"

/* Collective, in an MPI that PMPI_Init started. Ignores tuning files and PGSHIM_ALGORITHM. Returns
 * what the ranks of MPI_COMM_WORLD know about each other. */
const struct pgs_facts *bench_engine_start(void);
void bench_engine_stop(void);

/* With NULL, the contender runs what the built-in rules choose. */
struct bench_contender bench_engine_contender(const struct pgs_algorithm *algorithm);

/* What the built-in rules choose for a cell. */
const struct pgs_algorithm *bench_engine_default(enum bench_coll coll, size_t bytes);

#endif
