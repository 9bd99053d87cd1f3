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

/* The types for MPI_MINLOC and MPI_MAXLOC, which unit_at leaves out. */
#define PAIR_COUNT 9

struct unit pair_at(int index);

struct unit unit_of(MPI_Datatype handle);

/* A unit in memory, where some pairs have holes; and a copy to there from its packed form. */
size_t unit_extent(struct unit unit);
void unit_unpack(struct unit unit, char *to, const char *packed);

MPI_Op op_handle(enum pgs_operator op);

#endif
