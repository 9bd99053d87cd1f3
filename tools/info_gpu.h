/* The GPU section of pgshim-info. */
#ifndef PGS_TOOLS_INFO_GPU_H
#define PGS_TOOLS_INFO_GPU_H

#include "core/error.h"

/* For the machine in an hwloc XML file, or this one for NULL. The settings must have been read. */
bool pgs_print_gpus(const char *xml, struct pgs_error *error);

#endif
