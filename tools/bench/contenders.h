/* The two ways into MPI: the MPI_* names, which lead to pgshim where it is loaded, and the PMPI_*
 * names, which are always the host's. */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "tools/bench/collectives.h"

extern const struct bench_contender bench_pgshim, bench_host;

/* Whether the MPI_* names lead to pgshim. */
bool bench_has_pgshim(void);

#endif
