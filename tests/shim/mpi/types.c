#include "tests/shim/mpi/types.h"

#include <string.h>

enum {
    ARITHMETIC = 1 << PGS_SUM | 1 << PGS_PROD,
    REAL = ARITHMETIC | 1 << PGS_MIN | 1 << PGS_MAX,
    BITWISE = 1 << PGS_BAND | 1 << PGS_BOR | 1 << PGS_BXOR,
    LOGICAL = 1 << PGS_LAND | 1 << PGS_LOR | 1 << PGS_LXOR,
    INTEGER = REAL | BITWISE,
    C_INTEGER = INTEGER | LOGICAL,
    LOCATION = 1 << PGS_MINLOC | 1 << PGS_MAXLOC
};

#define UNIT(handle, elem, ops)    \
    {                              \
#handle, handle, elem, ops \
    }
#define INTEGER_OF(first, type) ((first) + __builtin_ctz(sizeof(type)))

struct unit unit_at(int index)
{
    const struct unit units[] = {
        UNIT(MPI_BYTE, PGS_U8, BITWISE),
        UNIT(MPI_INT, PGS_I32, C_INTEGER),
        UNIT(MPI_FLOAT, PGS_F32, REAL),
        UNIT(MPI_DOUBLE, PGS_F64, REAL),
        UNIT(MPI_LONG_DOUBLE, PGS_LONG_DOUBLE, REAL),
        UNIT(MPI_SIGNED_CHAR, PGS_I8, C_INTEGER),
        UNIT(MPI_UNSIGNED_CHAR, PGS_U8, C_INTEGER),
        UNIT(MPI_SHORT, PGS_I16, C_INTEGER),
        UNIT(MPI_UNSIGNED_SHORT, PGS_U16, C_INTEGER),
        UNIT(MPI_UNSIGNED, PGS_U32, C_INTEGER),
        UNIT(MPI_LONG, INTEGER_OF(PGS_I8, long), C_INTEGER),
        UNIT(MPI_UNSIGNED_LONG, INTEGER_OF(PGS_U8, long), C_INTEGER),
        UNIT(MPI_LONG_LONG, PGS_I64, C_INTEGER),
        UNIT(MPI_UNSIGNED_LONG_LONG, PGS_U64, C_INTEGER),
        UNIT(MPI_INT8_T, PGS_I8, C_INTEGER),
        UNIT(MPI_INT16_T, PGS_I16, C_INTEGER),
        UNIT(MPI_INT32_T, PGS_I32, C_INTEGER),
        UNIT(MPI_INT64_T, PGS_I64, C_INTEGER),
        UNIT(MPI_UINT8_T, PGS_U8, C_INTEGER),
        UNIT(MPI_UINT16_T, PGS_U16, C_INTEGER),
        UNIT(MPI_UINT32_T, PGS_U32, C_INTEGER),
        UNIT(MPI_UINT64_T, PGS_U64, C_INTEGER),
        UNIT(MPI_AINT, INTEGER_OF(PGS_I8, MPI_Aint), INTEGER),
        UNIT(MPI_OFFSET, INTEGER_OF(PGS_I8, MPI_Offset), INTEGER),
        UNIT(MPI_COUNT, INTEGER_OF(PGS_I8, MPI_Count), INTEGER),
        UNIT(MPI_C_BOOL, PGS_BOOL, LOGICAL),
        UNIT(MPI_C_FLOAT_COMPLEX, PGS_COMPLEX_F32, ARITHMETIC),
        UNIT(MPI_C_DOUBLE_COMPLEX, PGS_COMPLEX_F64, ARITHMETIC),
        UNIT(MPI_C_LONG_DOUBLE_COMPLEX, PGS_COMPLEX_LONG_DOUBLE, ARITHMETIC),
        UNIT(MPI_CXX_BOOL, PGS_BOOL, LOGICAL),
        UNIT(MPI_CXX_DOUBLE_COMPLEX, PGS_COMPLEX_F64, ARITHMETIC),
        UNIT(MPI_INTEGER, PGS_I32, INTEGER),
        UNIT(MPI_INTEGER1, PGS_I8, INTEGER),
        UNIT(MPI_INTEGER2, PGS_I16, INTEGER),
        UNIT(MPI_INTEGER4, PGS_I32, INTEGER),
        UNIT(MPI_INTEGER8, PGS_I64, INTEGER),
        UNIT(MPI_REAL, PGS_F32, REAL),
        UNIT(MPI_REAL4, PGS_F32, REAL),
        UNIT(MPI_REAL8, PGS_F64, REAL),
        UNIT(MPI_DOUBLE_PRECISION, PGS_F64, REAL),
        UNIT(MPI_COMPLEX, PGS_COMPLEX_F32, ARITHMETIC),
        UNIT(MPI_DOUBLE_COMPLEX, PGS_COMPLEX_F64, ARITHMETIC),
    };
    _Static_assert(PGS_COUNT_OF(units) == UNIT_COUNT, "UNIT_COUNT is the table's length");
    return units[index];
}

struct unit pair_at(int index)
{
    const struct unit pairs[PAIR_COUNT] = {
        UNIT(MPI_DOUBLE_INT, PGS_DOUBLE_INT, LOCATION),
        UNIT(MPI_FLOAT_INT, PGS_FLOAT_INT, LOCATION),
        UNIT(MPI_LONG_INT, PGS_LONG_INT, LOCATION),
        UNIT(MPI_SHORT_INT, PGS_SHORT_INT, LOCATION),
        UNIT(MPI_LONG_DOUBLE_INT, PGS_LONG_DOUBLE_INT, LOCATION),
        UNIT(MPI_2INT, PGS_2INT, LOCATION),
        UNIT(MPI_2INTEGER, PGS_2INT, LOCATION),
        UNIT(MPI_2REAL, PGS_2FLOAT, LOCATION),
        UNIT(MPI_2DOUBLE_PRECISION, PGS_2DOUBLE, LOCATION),
    };
    return pairs[index];
}

size_t unit_extent(struct unit unit)
{
    size_t size = pgs_elem_size(unit.elem);
    if (unit.elem == PGS_SHORT_INT)
        return 2 * sizeof(int);
    return unit.elem > PGS_SHORT_INT ? 2 * (size - sizeof(int)) : size;
}

void unit_unpack(struct unit unit, char *to, const char *packed)
{
    size_t size = pgs_elem_size(unit.elem),
           value = unit.elem == PGS_SHORT_INT ? sizeof(short) : size;
    memcpy(to, packed, value);
    memcpy(to + unit_extent(unit) - (size - value), packed + value, size - value);
}

struct unit unit_of(MPI_Datatype handle)
{
    for (int index = 0; index < UNIT_COUNT; index++)
        if (unit_at(index).handle == handle)
            return unit_at(index);
    ck_abort_msg("the type is not in the table");
}

MPI_Op op_handle(enum pgs_operator op)
{
    const MPI_Op handles[PGS_OPERATORS] = {
        [PGS_SUM] = MPI_SUM,
        [PGS_PROD] = MPI_PROD,
        [PGS_MIN] = MPI_MIN,
        [PGS_MAX] = MPI_MAX,
        [PGS_BAND] = MPI_BAND,
        [PGS_BOR] = MPI_BOR,
        [PGS_BXOR] = MPI_BXOR,
        [PGS_LAND] = MPI_LAND,
        [PGS_LOR] = MPI_LOR,
        [PGS_LXOR] = MPI_LXOR,
        [PGS_MINLOC] = MPI_MINLOC,
        [PGS_MAXLOC] = MPI_MAXLOC,
        [PGS_OPERATOR_NONE] = MPI_OP_NULL,
    };
    return handles[op];
}
