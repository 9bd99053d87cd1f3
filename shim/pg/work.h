/* Hands a described request on the caller's stack to the engine: to run, or as a work handle. */
#ifndef PGS_SHIM_PG_WORK_H
#define PGS_SHIM_PG_WORK_H

#include "core/engine/request.h"
#include "shim/pg/group.h"

pg_status pgs_pg_run(pg_group *group, struct pgs_request *request);
pg_status pgs_pg_submit(pg_group *group, const struct pgs_request *described, pg_work **work);

/* The same for one on the heap, which becomes the handle. It may have ended already. */
pg_status pgs_pg_hand_out(pg_group *group, struct pgs_request *request, pg_work **work);

/* What a request that has ended has received, if anything. */
pg_envelope pgs_pg_envelope(const struct pgs_request *request);

/* pg_work_wait for a call that blocks: after a timeout, the work goes on without its handle. */
pg_status pgs_pg_finish(pg_work *work);

#endif
