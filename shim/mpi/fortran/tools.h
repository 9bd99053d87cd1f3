/* pgshim makes Fortran's calls in C, where the host would not have. A profiler must still see no
 * call twice, and not the end of MPI without its start. */
#ifndef PGS_SHIM_MPI_FORTRAN_TOOLS_H
#define PGS_SHIM_MPI_FORTRAN_TOOLS_H

#include "core/base.h"

/* Whether the Fortran function that starts or ends MPI is to be made in C like the others. If not,
 * it goes on to its next definition. */
bool pgs_tools_life_cycle_is_in_c(const char *fortran_name);

/* Where a Fortran call goes on: in a tool in front that has yet to see it, or else in pgshim. */
void *pgs_tools_c_function(const char *name);

#endif
