/* The names and sizes that go with a descriptor. */
#include "core/types/op.h"

static const struct {
    const char *name, *title;
} colls[PGS_COLLS] = {
    [PGS_BARRIER] = {"barrier", "Barrier"},
    [PGS_BCAST] = {"bcast", "Bcast"},
    [PGS_REDUCE] = {"reduce", "Reduce"},
    [PGS_ALLREDUCE] = {"allreduce", "Allreduce"},
    [PGS_GATHER] = {"gather", "Gather"},
    [PGS_SCATTER] = {"scatter", "Scatter"},
    [PGS_ALLGATHER] = {"allgather", "Allgather"},
    [PGS_ALLTOALL] = {"alltoall", "Alltoall"},
    [PGS_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", "Reduce_scatter_block"},
    [PGS_REDUCE_SCATTER] = {"reduce_scatter", "Reduce_scatter"},
    [PGS_GATHERV] = {"gatherv", "Gatherv"},
    [PGS_SCATTERV] = {"scatterv", "Scatterv"},
    [PGS_ALLGATHERV] = {"allgatherv", "Allgatherv"},
    [PGS_ALLTOALLV] = {"alltoallv", "Alltoallv"},
    [PGS_ALLTOALLW] = {"alltoallw", "Alltoallw"},
    [PGS_SCAN] = {"scan", "Scan"},
    [PGS_EXSCAN] = {"exscan", "Exscan"},
};

static const struct {
    const char *name;
    size_t size;
} elems[PGS_ELEMS] = {
    [PGS_ELEM_NONE] = {"bytes", 1},
    [PGS_I8] = {"int8", 1},
    [PGS_I16] = {"int16", 2},
    [PGS_I32] = {"int32", 4},
    [PGS_I64] = {"int64", 8},
    [PGS_U8] = {"uint8", 1},
    [PGS_U16] = {"uint16", 2},
    [PGS_U32] = {"uint32", 4},
    [PGS_U64] = {"uint64", 8},
    [PGS_BOOL] = {"bool", 1},
    [PGS_F16] = {"float16", 2},
    [PGS_BF16] = {"bfloat16", 2},
    [PGS_F32] = {"float32", 4},
    [PGS_F64] = {"float64", 8},
    [PGS_LONG_DOUBLE] = {"long double", sizeof(long double)},
    [PGS_COMPLEX_F32] = {"complex64", 8},
    [PGS_COMPLEX_F64] = {"complex128", 16},
    [PGS_COMPLEX_LONG_DOUBLE] = {"long double complex", 2 * sizeof(long double)},
    [PGS_FLOAT_INT] = {"float32 and int32", 8},
    [PGS_2INT] = {"two int32", 8},
    [PGS_2FLOAT] = {"two float32", 8},
    [PGS_2DOUBLE] = {"two float64", 16},
    [PGS_SHORT_INT] = {"int16 and int32", 6},
    [PGS_LONG_INT] = {"int64 and int32", 12},
    [PGS_DOUBLE_INT] = {"float64 and int32", 12},
    [PGS_LONG_DOUBLE_INT] = {"long double and int32", sizeof(long double) + 4},
};

static const char *const operator_names[PGS_OPERATORS] = {
    [PGS_OPERATOR_NONE] = "none",
    [PGS_SUM] = "sum",
    [PGS_PROD] = "product",
    [PGS_MIN] = "min",
    [PGS_MAX] = "max",
    [PGS_AVG] = "average",
    [PGS_BAND] = "bitwise and",
    [PGS_BOR] = "bitwise or",
    [PGS_BXOR] = "bitwise xor",
    [PGS_LAND] = "logical and",
    [PGS_LOR] = "logical or",
    [PGS_LXOR] = "logical xor",
    [PGS_MINLOC] = "minloc",
    [PGS_MAXLOC] = "maxloc",
    [PGS_USER] = "user op",
};

const char *pgs_coll_name(enum pgs_coll coll)
{
    return colls[coll].name;
}

const char *pgs_coll_title(enum pgs_coll coll)
{
    return colls[coll].title;
}

static size_t largest_block(const struct pgs_buffer *buffer)
{
    size_t largest = 0;
    for (int block = 0; block < buffer->blocks && (block == 0 || buffer->counts.values); block++)
        largest = pgs_max(largest, pgs_block_bytes(buffer, block));
    return largest;
}

size_t pgs_op_largest_block(const struct pgs_op *op)
{
    return pgs_max(largest_block(&op->send), largest_block(&op->recv));
}

size_t pgs_elem_size(enum pgs_elem elem)
{
    return elems[elem].size;
}

const char *pgs_elem_name(enum pgs_elem elem)
{
    return elems[elem].name;
}

const char *pgs_operator_name(enum pgs_operator op)
{
    return operator_names[op];
}

static int64_t *keep_ints(struct pgs_ints *ints, int count, int64_t *room)
{
    if (count == 0 || !ints->values)
        return room;
    for (int i = 0; i < count; i++)
        room[i] = pgs_ints_at(*ints, i);
    *ints = (struct pgs_ints){room, true};
    return room + count;
}

void pgs_op_keep_arrays(struct pgs_op *op, int64_t *room)
{
    room = keep_ints(&op->send.counts, op->send.blocks, room);
    room = keep_ints(&op->send.displs, op->send.blocks, room);
    room = keep_ints(&op->recv.counts, op->recv.blocks, room);
    keep_ints(&op->recv.displs, op->recv.blocks, room);
}
