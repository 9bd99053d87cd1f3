/* Running a checked descriptor on a group: at once on the caller's stack, or as pending work. */
#ifndef PGS_SHIM_PG_COLLECTIVE_H
#define PGS_SHIM_PG_COLLECTIVE_H

#include "core/types/op.h"
#include "shim/pg/group.h"

pg_status pgs_collective_block(const char *call, pg_group *group, const struct pgs_op *op);

/* Copies the descriptor and its arrays. */
pg_status pgs_collective_submit(const char *call, pg_group *group, const struct pgs_op *op,
                                pg_work **work);

/* Half of a limit of `seconds` is gone: finds out whom the timeout would have to name. */
void pgs_collective_prepare_timeout(pg_group *group, uint64_t collective, double seconds);

#endif
