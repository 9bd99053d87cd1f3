/* A collective hangs if it goes through pgshim on one rank and around it on another. So where some
 * calls might go around it, all ranks leave all calls to the host. */
#ifndef PGS_SHIM_LOADER_BYPASS_H
#define PGS_SHIM_LOADER_BYPASS_H

#include "core/host/objects.h"

/* Whether an object in front of pgshim defines the C function `name`, and does not call the PMPI_
 * form by name. It then finds the next function at run time, and that may be the host's. */
bool pgs_bypass_wraps_opaquely(const char *name, struct pgs_object *tool);

/* The object calls the host's function, and that could not be changed. */
void pgs_bypass_note(const struct pgs_object *object, const char *name);

/* Set once this rank's MPI_Init or MPI_Init_thread has reached pgshim under that name. */
extern bool pgs_bypass_init_arrived;

/* Collective over WORLD. Whether every rank's calls reach pgshim; if not, one rank says why. */
bool pgs_bypass_ruled_out(void);

#endif
