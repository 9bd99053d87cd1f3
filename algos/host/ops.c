/* A call's answer must not depend on its path, so pgshim's kernels stand in for the host's ops
 * wherever hosts stray: some compare unsigned types as signed, none promises that a NaN wins, and
 * Open MPI's vector sums of narrow integers saturate. */
#include "algos/host/ops.h"

#include "algos/kernels/kernels.h"

static MPI_Datatype datatypes[PGS_ELEMS];
static MPI_Op own_ops[PGS_OPERATORS];

static void apply(enum pgs_operator op, void *in, void *inout, int count, MPI_Datatype type)
{
    uint8_t elem = PGS_I8;
    while (datatypes[elem] != type)
        elem++;
    const void *inputs[] = {in, inout};
    pgs_kernel_for((struct pgs_reduction){elem, op})(inout, inputs, 2,
                                                     (size_t)count * pgs_elem_size(elem));
}

#define USER_FUNCTION(name, op)                                             \
    static void name(void *in, void *inout, int *count, MPI_Datatype *type) \
    {                                                                       \
        apply(op, in, inout, *count, *type);                                \
    }
USER_FUNCTION(own_sum, PGS_SUM)
USER_FUNCTION(own_product, PGS_PROD)
USER_FUNCTION(own_min, PGS_MIN)
USER_FUNCTION(own_max, PGS_MAX)
USER_FUNCTION(own_minloc, PGS_MINLOC)
USER_FUNCTION(own_maxloc, PGS_MAXLOC)

/* To the host a packed pair is so many bytes. */
static bool create_pairs(struct pgs_error *error)
{
    for (int elem = PGS_FLOAT_INT; elem < PGS_ELEMS; elem++)
        if (!datatypes[elem] &&
            !(pgs_host_ok(
                  PMPI(Type_contiguous)((int)pgs_elem_size(elem), MPI_BYTE, &datatypes[elem]),
                  "MPI_Type_contiguous", error) &&
              pgs_host_ok(PMPI(Type_commit)(&datatypes[elem]), "MPI_Type_commit", error)))
            return false;
    return true;
}

bool pgs_host_ops_create(struct pgs_error *error)
{
    static MPI_User_function *const functions[PGS_OPERATORS] = {
        [PGS_SUM] = own_sum, [PGS_PROD] = own_product,  [PGS_MIN] = own_min,
        [PGS_MAX] = own_max, [PGS_MINLOC] = own_minloc, [PGS_MAXLOC] = own_maxloc};
    datatypes[PGS_I8] = MPI_INT8_T;
    datatypes[PGS_I16] = MPI_INT16_T;
    datatypes[PGS_I32] = MPI_INT32_T;
    datatypes[PGS_I64] = MPI_INT64_T;
    datatypes[PGS_U8] = MPI_UINT8_T;
    datatypes[PGS_U16] = MPI_UINT16_T;
    datatypes[PGS_U32] = MPI_UINT32_T;
    datatypes[PGS_U64] = MPI_UINT64_T;
    datatypes[PGS_BOOL] = MPI_C_BOOL;
    datatypes[PGS_F32] = MPI_FLOAT;
    datatypes[PGS_F64] = MPI_DOUBLE;
    datatypes[PGS_LONG_DOUBLE] = MPI_LONG_DOUBLE;
    datatypes[PGS_COMPLEX_LONG_DOUBLE] = MPI_C_LONG_DOUBLE_COMPLEX;
    datatypes[PGS_COMPLEX_F32] = MPI_C_FLOAT_COMPLEX;
    datatypes[PGS_COMPLEX_F64] = MPI_C_DOUBLE_COMPLEX;
    for (int op = 0; op < PGS_OPERATORS; op++)
        if (functions[op] && !own_ops[op] &&
            !pgs_host_ok(PMPI(Op_create)(functions[op], 1, &own_ops[op]), "MPI_Op_create", error))
            return false;
    return create_pairs(error);
}

void pgs_host_ops_free(void)
{
    for (int op = 0; op < PGS_OPERATORS; op++)
        if (own_ops[op])
            PMPI(Op_free)(&own_ops[op]);
    for (int elem = PGS_FLOAT_INT; elem < PGS_ELEMS; elem++)
        if (datatypes[elem])
            PMPI(Type_free)(&datatypes[elem]);
}

MPI_Datatype pgs_host_datatype(enum pgs_elem elem)
{
    return datatypes[elem];
}

MPI_Op pgs_host_op(struct pgs_reduction reduction)
{
    bool narrow = pgs_elem_size(reduction.elem) < 4;
    switch (reduction.op) {
    case PGS_SUM:
    case PGS_AVG:
        return narrow ? own_ops[PGS_SUM] : MPI_SUM;
    case PGS_PROD:
        return narrow ? own_ops[PGS_PROD] : MPI_PROD;
    case PGS_BAND:
        return MPI_BAND;
    case PGS_BOR:
        return MPI_BOR;
    case PGS_BXOR:
        return MPI_BXOR;
    case PGS_LAND:
        return MPI_LAND;
    case PGS_LOR:
        return MPI_LOR;
    case PGS_LXOR:
        return MPI_LXOR;
    default:
        return own_ops[reduction.op];
    }
}
