/* The API's types, operators, counts and times: checked, and put in the engine's terms. */
#ifndef PGS_SHIM_PG_TYPES_H
#define PGS_SHIM_PG_TYPES_H

#include "core/types/op.h"
#include "shim/pg/status.h"

struct pgs_dtype {
    uint8_t elem; /* enum pgs_elem */
    uint8_t size;
    uint8_t unfit; /* PGS_OP_BIT of each operator that does not suit it */
};

#define PGS_OP_BIT(op) (1u << ((op)-PG_SUM))

extern const struct pgs_dtype pgs_dtypes[PG_COMPLEX128 + 1];

/* The second index is whether the type is PG_BOOL. */
extern const uint8_t pgs_operators[PG_BXOR - PG_SUM + 1][2];

PGS_INLINE pg_status pgs_check_type(struct pgs_caller caller, pg_dtype type)
{
    if (PGS_UNLIKELY(type < PG_INT8 || type > PG_COMPLEX128))
        return PGS_PG_INVALID(caller, "type %d is not a pg_dtype", (int)type);
    return PG_OK;
}

/* The first is pgs_check_reduction for any op that is not predefined. The second checks that the
 * blocks of a call with such an op hold whole operands. */
pg_status pgs_check_user_op(struct pgs_caller caller, pg_dtype type, pg_op op,
                            struct pgs_op *described);
pg_status pgs_check_operands(struct pgs_caller caller, const struct pgs_op *described);

/* `type` has been checked. */
PGS_INLINE pg_status pgs_check_reduction(struct pgs_caller caller, pg_dtype type, pg_op op,
                                         struct pgs_op *described)
{
    struct pgs_reduction *reduction = &described->reduction;
    if (PGS_UNLIKELY(op < PG_SUM || op > PG_BXOR))
        return pgs_check_user_op(caller, type, op, described);
    reduction->elem = pgs_dtypes[type].elem;
    reduction->op = pgs_operators[op - PG_SUM][type == PG_BOOL];
    if (PGS_UNLIKELY(pgs_dtypes[type].unfit & PGS_OP_BIT(op)))
        return PGS_PG_INVALID(caller, "the op \"%s\" does not suit the type %s",
                              pgs_operator_name(reduction->op), pgs_elem_name(reduction->elem));
    return PG_OK;
}

/* Checks that the argument `name` can hold `count` units of `unit` bytes. */
PGS_INLINE pg_status pgs_check_memory(struct pgs_caller caller, const char *name, const void *base,
                                      size_t count, size_t unit)
{
    ptrdiff_t bytes;
    if (PGS_UNLIKELY(__builtin_mul_overflow(count, unit, &bytes)))
        return PGS_PG_INVALID(caller, "the count for `%s`, %zu, exceeds any memory", name, count);
    if (PGS_UNLIKELY(!base && count > 0))
        return PGS_PG_INVALID(caller, "`%s` is NULL", name);
    return PG_OK;
}

/* Checks options that begin with their size, and may come from a newer header: members beyond the
 * `known` bytes must be zero. `initializer` names the macro to start them from. */
pg_status pgs_check_options(struct pgs_caller caller, const void *options, size_t known,
                            const char *initializer);

static inline pg_status pgs_check_seconds(struct pgs_caller caller, double seconds)
{
    return isnan(seconds) ? PGS_PG_INVALID(caller, "the number of seconds is NaN") : PG_OK;
}

#endif
