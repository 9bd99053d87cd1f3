/* The arguments that a datatype was made from, whichever form of the constructor made it. */
#ifndef PGS_CORE_TYPES_LAYOUT_RECIPE_H
#define PGS_CORE_TYPES_LAYOUT_RECIPE_H

#include "core/host/host.h"

struct pgs_recipe {
    int combiner;
    bool predefined;  /* then it has no arguments */
    int64_t *numbers; /* every argument but the datatypes, in the constructor's order */
    MPI_Datatype *types;
    size_t type_count;
    bool borrowed; /* the types are not the recipe's to free */
};

/* Free the recipe after a failure too. */
bool pgs_recipe_read(MPI_Datatype datatype, struct pgs_recipe *recipe, struct pgs_error *error);
void pgs_recipe_free(struct pgs_recipe *recipe);

#endif
