/* MPI's predefined types and ops, and which go together. */
#ifndef PGS_TESTS_SHIM_MPI_TYPES_H
#define PGS_TESTS_SHIM_MPI_TYPES_H

#include "core/types/reduction.h"
#include "tests/support/mpi_suite.h"

struct unit {
    const char *name;
    MPI_Datatype handle;
    enum pgs_elem elem;
    unsigned ops; /* a bit for each enum pgs_operator that the standard allows */
};

#define UNIT_COUNT 42

struct unit unit_at(int index);
struct unit unit_of(MPI_Datatype handle);

MPI_Op op_handle(enum pgs_operator op);

#endif
