/* The rules of the tuning file, made equal on all ranks. */
#ifndef PGS_SHIM_ROUTE_SITE_RULES_H
#define PGS_SHIM_ROUTE_SITE_RULES_H

#include "algos/select/select.h"

/* Collective over WORLD. Only rank 0 reads a file. A wrong PGSHIM_TUNING fails on all ranks; a
 * wrong file of the site's, which the user cannot mend, only draws a warning. The rules live for
 * ever. */
bool pgs_site_rules_load(struct pgs_rules *site, struct pgs_error *error);

#endif
