#include "core/types/predefined.h"

#include "core/host/job.h"

#define OP(name) (1 << PGS_##name)
#define ARITHMETIC (OP(SUM) | OP(PROD))
#define ORDER (OP(MIN) | OP(MAX))
#define BITWISE (OP(BAND) | OP(BOR) | OP(BXOR))
#define LOGICAL (OP(LAND) | OP(LOR) | OP(LXOR))
#define LOCATION (OP(MINLOC) | OP(MAXLOC))

/* The standard's groups of types for reductions. */
enum group {
    C_SIGNED,
    C_UNSIGNED,
    OTHER_INTEGER,
    REAL,
    COMPLEX,
    BOOLEAN,
    BYTE,
    INTEGER_PAIR,
    REAL_PAIR,
    FLOAT_AND_INT,
    INTEGER_AND_INT,
    WIDE_AND_INT,
    OPAQUE /* only ever moved: characters, and Fortran's logicals, whose truth varies by compiler */
};

struct pgs_predefined pgs_predefined_table[1 << PGS_PREDEFINED_BITS];

/* Each group's operators, and its elements from narrowest to widest. */
static const struct {
    uint16_t ops;
    enum pgs_elem first, last;
} groups[] = {
    [C_SIGNED] = {ARITHMETIC | ORDER | BITWISE | LOGICAL, PGS_I8, PGS_I64},
    [C_UNSIGNED] = {ARITHMETIC | ORDER | BITWISE | LOGICAL, PGS_U8, PGS_U64},
    [OTHER_INTEGER] = {ARITHMETIC | ORDER | BITWISE, PGS_I8, PGS_I64},
    [REAL] = {ARITHMETIC | ORDER, PGS_F32, PGS_LONG_DOUBLE},
    [COMPLEX] = {ARITHMETIC, PGS_COMPLEX_F32, PGS_COMPLEX_LONG_DOUBLE},
    [BOOLEAN] = {LOGICAL, PGS_BOOL, PGS_BOOL},
    [BYTE] = {BITWISE, PGS_U8, PGS_U8},
    [INTEGER_PAIR] = {LOCATION, PGS_2INT, PGS_2INT},
    [REAL_PAIR] = {LOCATION, PGS_2FLOAT, PGS_2DOUBLE},
    [FLOAT_AND_INT] = {LOCATION, PGS_FLOAT_INT, PGS_FLOAT_INT},
    [INTEGER_AND_INT] = {LOCATION, PGS_SHORT_INT, PGS_LONG_INT},
    [WIDE_AND_INT] = {LOCATION, PGS_DOUBLE_INT, PGS_LONG_DOUBLE_INT},
    [OPAQUE] = {0, PGS_ELEM_NONE, PGS_ELEM_NONE},
};

static void learn_types(enum group group, const MPI_Datatype *types, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int size = 0;
        MPI_Aint low = 0, extent = 0;
        /* A host that was built without Fortran or C++ lacks some. */
        if (!pgs_datatype_is_usable(types[i]) || PMPI(Type_size)(types[i], &size) != MPI_SUCCESS ||
            size <= 0 || PMPI(Type_get_extent)(types[i], &low, &extent) != MPI_SUCCESS)
            continue;
        struct pgs_predefined *entry = pgs_predefined((uintptr_t)types[i]);
        *entry = (struct pgs_predefined){.handle = (uintptr_t)types[i],
                                         .size = extent == size ? (uint8_t)size : 0};
        for (enum pgs_elem elem = groups[group].first; !entry->ops && elem <= groups[group].last;
             elem++)
            if (pgs_elem_size(elem) == (size_t)size) {
                entry->elem = elem;
                entry->ops = groups[group].ops;
            }
    }
}

#define LEARN(group, ...)                               \
    do {                                                \
        const MPI_Datatype types[] = {__VA_ARGS__};     \
        learn_types(group, types, PGS_COUNT_OF(types)); \
    } while (0)

bool pgs_datatype_is_usable(MPI_Datatype datatype)
{
    /* A send to no one makes the host check the type, and return its verdict quietly. */
    return datatype != MPI_DATATYPE_NULL &&
           (!pgs_job.started ||
            PMPI(Send)(&datatype, 1, datatype, MPI_PROC_NULL, 0, pgs_job.comm) == MPI_SUCCESS);
}

void pgs_predefined_learn(void)
{
    LEARN(C_SIGNED, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T,
          MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    LEARN(C_UNSIGNED, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
          MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T);
    LEARN(OTHER_INTEGER, MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT);
    LEARN(REAL, MPI_DOUBLE, MPI_FLOAT, MPI_LONG_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION);
    LEARN(COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
          MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_COMPLEX,
          MPI_DOUBLE_COMPLEX);
    LEARN(BOOLEAN, MPI_C_BOOL, MPI_CXX_BOOL);
    LEARN(BYTE, MPI_BYTE);
    LEARN(INTEGER_PAIR, MPI_2INT, MPI_2INTEGER);
    LEARN(REAL_PAIR, MPI_2REAL, MPI_2DOUBLE_PRECISION);
    LEARN(FLOAT_AND_INT, MPI_FLOAT_INT);
    LEARN(INTEGER_AND_INT, MPI_SHORT_INT, MPI_LONG_INT);
    LEARN(WIDE_AND_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT);
    LEARN(OPAQUE, MPI_CHAR, MPI_WCHAR, MPI_CHARACTER, MPI_LOGICAL, MPI_PACKED);
#ifdef MPI_REAL8 /* the sized Fortran types are optional; the 16-byte reals are not long doubles \
                  */
    LEARN(OTHER_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8);
    LEARN(REAL, MPI_REAL4, MPI_REAL8);
    LEARN(COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16);
#endif

    const MPI_Op ops[PGS_OPERATORS] = {
        [PGS_SUM] = MPI_SUM,   [PGS_PROD] = MPI_PROD,     [PGS_MIN] = MPI_MIN,
        [PGS_MAX] = MPI_MAX,   [PGS_BAND] = MPI_BAND,     [PGS_BOR] = MPI_BOR,
        [PGS_BXOR] = MPI_BXOR, [PGS_LAND] = MPI_LAND,     [PGS_LOR] = MPI_LOR,
        [PGS_LXOR] = MPI_LXOR, [PGS_MINLOC] = MPI_MINLOC, [PGS_MAXLOC] = MPI_MAXLOC,
    };
    for (int op = 0; op < PGS_OPERATORS; op++)
        if (ops[op])
            *pgs_predefined((uintptr_t)ops[op]) =
                (struct pgs_predefined){.handle = (uintptr_t)ops[op], .op = (uint8_t)op};
    const MPI_Op others[] = {MPI_OP_NULL, MPI_REPLACE, MPI_NO_OP};
    for (size_t i = 0; i < PGS_COUNT_OF(others); i++)
        pgs_predefined((uintptr_t)others[i])->handle = (uintptr_t)others[i];
}
