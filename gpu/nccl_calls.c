/* Turns a descriptor into NCCL's calls. What only moves data travels as bytes. Alltoall, gather and
 * scatter are sends and receives, which every version has and which NCCL's own are made of. */
#include "gpu/clique.h"
#include "gpu/nccl_library.h"

/* How NCCL reduces an element: as `parts` numbers of a type. 0 parts if it cannot. */
static const struct {
    ncclDataType_t type;
    size_t parts;
} types[PGS_ELEMS] = {
    [PGS_I8] = {ncclInt8, 1},
    [PGS_I32] = {ncclInt32, 1},
    [PGS_I64] = {ncclInt64, 1},
    [PGS_U8] = {ncclUint8, 1},
    [PGS_U32] = {ncclUint32, 1},
    [PGS_U64] = {ncclUint64, 1},
    [PGS_F16] = {ncclFloat16, 1},
    [PGS_BF16] = {ncclBfloat16, 1},
    [PGS_F32] = {ncclFloat32, 1},
    [PGS_F64] = {ncclFloat64, 1},
    [PGS_COMPLEX_F32] = {ncclFloat32, 2},
    [PGS_COMPLEX_F64] = {ncclFloat64, 2},
};

static const ncclRedOp_t operators[] = {[PGS_SUM] = ncclSum,
                                        [PGS_PROD] = ncclProd,
                                        [PGS_MIN] = ncclMin,
                                        [PGS_MAX] = ncclMax,
                                        [PGS_AVG] = ncclAvg};

bool pgs_clique_reduces(struct pgs_reduction reduction)
{
    size_t parts = types[reduction.elem].parts;
    if (reduction.op == PGS_SUM || reduction.op == PGS_AVG)
        return parts > 0;
    return parts == 1 &&
           (reduction.op == PGS_PROD || reduction.op == PGS_MIN || reduction.op == PGS_MAX);
}

static char *base_of(const struct pgs_buffer *buffer)
{
    return buffer->blocks > 0 ? buffer->base : NULL;
}

static bool issue_reduction(const struct pgs_clique *clique, const struct pgs_op *op, int rank,
                            int size, struct pgs_error *error)
{
    ncclDataType_t type = types[op->reduction.elem].type;
    ncclRedOp_t how = operators[op->reduction.op];
    size_t number = pgs_elem_size(op->reduction.elem) / types[op->reduction.elem].parts;
    const char *in = op->send.base;
    char *out = base_of(&op->recv);
    if (op->coll == PGS_ALLREDUCE)
        return PGS_NCCL(error, ncclAllReduce, in, out, op->bytes / number, type, how, clique->comm,
                        clique->stream);
    if (op->coll == PGS_REDUCE)
        return PGS_NCCL(error, ncclReduce, in, out, op->bytes / number, type, how, op->root,
                        clique->comm, clique->stream);
    if (op->coll == PGS_REDUCE_SCATTER_BLOCK)
        return PGS_NCCL(error, ncclReduceScatter, in, out, op->bytes / number, type, how,
                        clique->comm, clique->stream);

    /* Uneven blocks: one reduce to each rank. */
    for (int owner = 0; owner < size; owner++) {
        size_t bytes = pgs_block_bytes(&op->send, owner);
        if (bytes > 0 && !PGS_NCCL(error, ncclReduce, in, owner == rank ? out : NULL,
                                   bytes / number, type, how, owner, clique->comm, clique->stream))
            return false;
        in += bytes;
    }
    return true;
}

/* Which block of a buffer belongs to a peer, or -1. A single block is for the root. */
static int block_for(const struct pgs_op *op, const struct pgs_buffer *buffer, int peer)
{
    int block = buffer->blocks > 1 ? peer : buffer->blocks == 1 && peer == op->root ? 0 : -1;
    return block >= 0 && pgs_block_bytes(buffer, block) > 0 ? block : -1;
}

static bool issue_messages(const struct pgs_clique *clique, const struct pgs_op *op, int rank,
                           int size, struct pgs_error *error)
{
    for (int peer = 0; peer < size; peer++) {
        if (peer == rank && op->in_place)
            continue;
        int out = block_for(op, &op->send, peer);
        if (out >= 0 && !PGS_NCCL(error, ncclSend, pgs_block_start(&op->send, out),
                                  pgs_block_bytes(&op->send, out), ncclUint8, peer, clique->comm,
                                  clique->stream))
            return false;
        int in = block_for(op, &op->recv, peer);
        if (in >= 0 && !PGS_NCCL(error, ncclRecv, pgs_block_start(&op->recv, in),
                                 pgs_block_bytes(&op->recv, in), ncclUint8, peer, clique->comm,
                                 clique->stream))
            return false;
    }
    return true;
}

static bool issue(const struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                  struct pgs_error *error)
{
    if (pgs_coll_reduces(op->coll))
        return issue_reduction(clique, op, rank, size, error);
    if (op->coll == PGS_ALLGATHER)
        return PGS_NCCL(error, ncclAllGather, op->send.base, op->recv.base, op->bytes, ncclUint8,
                        clique->comm, clique->stream);
    if (op->coll != PGS_BCAST)
        return issue_messages(clique, op, rank, size, error);
    char *data = rank == op->root ? op->send.base : op->recv.base;
    return PGS_NCCL(error, ncclBroadcast, data, data, op->bytes, ncclUint8, op->root, clique->comm,
                    clique->stream);
}

bool pgs_nccl_issue(const struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                    struct pgs_error *error)
{
    if (!pgs_nccl_ok(pgs_nccl.ncclGroupStart(), "ncclGroupStart", error))
        return false;
    bool issued = issue(clique, op, rank, size, error);
    ncclResult_t ended = pgs_nccl.ncclGroupEnd(); /* even so: the program may use NCCL too */
    return issued && pgs_nccl_ok(ended, "ncclGroupEnd", error);
}
