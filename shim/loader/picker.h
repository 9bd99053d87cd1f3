/* How libpgshim-auto.so hands a process over to the build that it has picked. */
#ifndef PGS_SHIM_LOADER_PICKER_H
#define PGS_SHIM_LOADER_PICKER_H

#include "core/base.h"

struct pgs_picker;

/* To be called as each later library starts, with an address in that library. */
typedef void pgs_library_hook(const void *address);

/* The build's side. It takes the picker's place in front of the MPI. */
PGS_EXPORT pgs_library_hook *pgshim_picked(const struct pgs_picker *picker);

#endif
