/* The element types and operators that pgshim reduces itself. */
#ifndef PGS_CORE_TYPES_REDUCTION_H
#define PGS_CORE_TYPES_REDUCTION_H

#include "core/base.h"

enum pgs_elem {
    PGS_ELEM_NONE,
    PGS_I8,
    PGS_I16,
    PGS_I32,
    PGS_I64,
    PGS_U8,
    PGS_U16,
    PGS_U32,
    PGS_U64,
    PGS_BOOL,
    PGS_F16,
    PGS_BF16,
    PGS_F32,
    PGS_F64,
    PGS_LONG_DOUBLE,
    PGS_COMPLEX_F32,
    PGS_COMPLEX_F64,
    PGS_COMPLEX_LONG_DOUBLE,
    /* A value and its index. */
    PGS_FLOAT_INT,
    PGS_2INT,
    PGS_2FLOAT,
    PGS_2DOUBLE,
    /* These have holes in a program's buffer, and are packed wherever a kernel sees them. */
    PGS_SHORT_INT,
    PGS_LONG_INT,
    PGS_DOUBLE_INT,
    PGS_LONG_DOUBLE_INT,
    PGS_ELEMS
};

enum pgs_operator {
    PGS_OPERATOR_NONE,
    PGS_SUM,
    PGS_PROD,
    PGS_MIN,
    PGS_MAX,
    PGS_AVG,
    PGS_BAND,
    PGS_BOR,
    PGS_BXOR,
    PGS_LAND,
    PGS_LOR,
    PGS_LXOR,
    PGS_MINLOC,
    PGS_MAXLOC,
    PGS_USER, /* a function of the program: see struct pgs_user_op */
    PGS_OPERATORS
};

struct pgs_reduction {
    uint8_t elem; /* enum pgs_elem */
    uint8_t op;   /* enum pgs_operator */
};

static inline bool pgs_elem_has_holes(enum pgs_elem elem)
{
    return elem >= PGS_SHORT_INT;
}

/* Whether a kernel can work on the buffers as they lie, cut at any cache line. Only the algorithms
 * that use algos/kernels/operands.h run the other reductions. */
static inline bool pgs_reduction_is_regular(struct pgs_reduction reduction)
{
    return !pgs_elem_has_holes(reduction.elem) && reduction.op != PGS_USER;
}

/* Without holes. */
size_t pgs_elem_size(enum pgs_elem elem);

/* "float32", "sum", ... */
const char *pgs_elem_name(enum pgs_elem elem);
const char *pgs_operator_name(enum pgs_operator op);

#endif
