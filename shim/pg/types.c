#include "shim/pg/types.h"

#define BITWISE (PGS_OP_BIT(PG_BAND) | PGS_OP_BIT(PG_BOR) | PGS_OP_BIT(PG_BXOR))
#define ORDERING (PGS_OP_BIT(PG_MIN) | PGS_OP_BIT(PG_MAX))

const struct pgs_dtype pgs_dtypes[PG_COMPLEX128 + 1] = {
    [PG_INT8] = {PGS_I8, 1, 0},
    [PG_INT16] = {PGS_I16, 2, 0},
    [PG_INT32] = {PGS_I32, 4, 0},
    [PG_INT64] = {PGS_I64, 8, 0},
    [PG_UINT8] = {PGS_U8, 1, 0},
    [PG_UINT16] = {PGS_U16, 2, 0},
    [PG_UINT32] = {PGS_U32, 4, 0},
    [PG_UINT64] = {PGS_U64, 8, 0},
    [PG_BOOL] = {PGS_BOOL, 1, PGS_OP_BIT(PG_AVG)},
    [PG_FLOAT16] = {PGS_F16, 2, BITWISE},
    [PG_BFLOAT16] = {PGS_BF16, 2, BITWISE},
    [PG_FLOAT32] = {PGS_F32, 4, BITWISE},
    [PG_FLOAT64] = {PGS_F64, 8, BITWISE},
    [PG_COMPLEX64] = {PGS_COMPLEX_F32, 8, BITWISE | ORDERING},
    [PG_COMPLEX128] = {PGS_COMPLEX_F64, 16, BITWISE | ORDERING},
};

/* In the order of pg_op. */
const uint8_t pgs_operators[PG_BXOR - PG_SUM + 1][2] = {
    {PGS_SUM, PGS_LOR}, {PGS_PROD, PGS_LAND}, {PGS_MIN, PGS_LAND}, {PGS_MAX, PGS_LOR},
    {PGS_AVG, PGS_AVG}, {PGS_BAND, PGS_LAND}, {PGS_BOR, PGS_LOR},  {PGS_BXOR, PGS_LXOR},
};

pg_status pgs_check_options(struct pgs_caller caller, const void *options, size_t known,
                            const char *initializer)
{
    enum {
        LARGEST = 4096
    };
    const size_t size = *(const size_t *)options;
    if (size < known || size > LARGEST)
        return PGS_PG_INVALID(caller, "options->size is %zu; start from %s", size, initializer);
    for (size_t at = known; at < size; at++)
        if (((const char *)options)[at])
            return PGS_PG_INVALID(caller, "the options need a newer pgshim than " PACKAGE_VERSION);
    return PG_OK;
}

size_t pg_dtype_size(pg_dtype type)
{
    struct pgs_caller caller = {__func__, NULL};
    return pgs_check_type(caller, type) == PG_OK ? pgs_dtypes[type].size : 0;
}
