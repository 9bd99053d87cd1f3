/* Datatypes from every constructor, nested at random, with the type map that the standard gives
 * them. Their data may overlap and run backwards. */
#ifndef PGS_TESTS_CORE_TYPES_RANDOM_TYPE_H
#define PGS_TESTS_CORE_TYPES_RANDOM_TYPE_H

#include "core/host/host.h"

struct mapped_type {
    MPI_Datatype handle; /* not committed */
    MPI_Aint extent;
    MPI_Aint *map; /* the offset of each byte of data */
    size_t size;
    bool derived;
    bool has_void; /* some part of it holds no data, which makes MPICH's MPI_Pack divide by zero */
};

/* A predefined type when `depth` is 0. */
struct mapped_type random_type(uint64_t *seed, int depth);
void mapped_type_free(struct mapped_type *type);

#endif
