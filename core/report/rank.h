/* Turns this rank's tallies into rows. */
#ifndef PGS_CORE_REPORT_RANK_H
#define PGS_CORE_REPORT_RANK_H

#include "core/report/rows.h"
#include "core/report/ticks.h"

/* Adds this rank's rows, which are still to be closed. Any thread may call it, at any time. */
void pgs_rank_add_rows(struct pgs_rows *rows, struct pgs_elapsed run);

/* Collective over WORLD: adds the waiting that was out of sight, in the host and between nodes. */
void pgs_rank_add_hidden_waits(struct pgs_rows *rows, struct pgs_elapsed run);

#endif
