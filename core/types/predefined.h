/* MPI's predefined datatypes and ops, looked up by handle without asking the host. */
#ifndef PGS_CORE_TYPES_PREDEFINED_H
#define PGS_CORE_TYPES_PREDEFINED_H

#include "core/host/host.h"
#include "core/types/reduction.h"

/* A datatype or an op. No ABI gives one of each the same handle. */
struct pgs_predefined {
    uintptr_t handle; /* 0 in an empty place */
    uint8_t size;     /* of a type without gaps; otherwise 0 */
    uint8_t elem;     /* enum pgs_elem */
    uint8_t op;       /* enum pgs_operator */
    uint16_t ops;     /* a bit for each operator that MPI defines on the type */
};

#define PGS_PREDEFINED_BITS 9

extern struct pgs_predefined pgs_predefined_table[1 << PGS_PREDEFINED_BITS];

/* Fills the table; until then nothing is predefined. */
void pgs_predefined_learn(void);

/* Whether the host takes a handle for a committed datatype. It raises no error. */
bool pgs_datatype_is_usable(MPI_Datatype datatype);

static inline size_t pgs_handle_hash(uintptr_t handle, int bits)
{
    return (size_t)((uint64_t)handle * 0x9e3779b97f4a7c15 >> (64 - bits));
}

/* The handle's entry, or else the empty one where it would be. */
static inline struct pgs_predefined *pgs_predefined(uintptr_t handle)
{
    size_t place = pgs_handle_hash(handle, PGS_PREDEFINED_BITS);
    while (PGS_UNLIKELY(pgs_predefined_table[place].handle != handle) &&
           pgs_predefined_table[place].handle)
        place = (place + 1) % PGS_COUNT_OF(pgs_predefined_table);
    return &pgs_predefined_table[place];
}

/* False when pgshim has no kernel for the pair, or MPI does not define it. */
static inline bool pgs_predefined_reduction(MPI_Datatype datatype, MPI_Op op,
                                            struct pgs_reduction *reduction)
{
    const struct pgs_predefined *type = pgs_predefined((uintptr_t)datatype);
    *reduction = (struct pgs_reduction){type->elem, pgs_predefined((uintptr_t)op)->op};
    return type->ops >> reduction->op & 1;
}

static inline bool pgs_is_user_op(MPI_Op op)
{
    return op && !pgs_predefined((uintptr_t)op)->handle;
}

#endif
