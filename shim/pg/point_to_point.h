#ifndef PGS_SHIM_PG_POINT_TO_POINT_H
#define PGS_SHIM_PG_POINT_TO_POINT_H

/* Local, once MPI runs: learns the bound on tags. */
void pgs_point_to_point_start(void);

#endif
