/* NCCL's collectives and messages. */
#include <stdio.h>
#include <string.h>

#include "tests/gpu/standin/nccl_inside.h"

enum {
    ALL = -1,
    NOBODY = -2
};

/* Every call is one of these. */
struct call {
    const char *name;
    const void *in;
    void *out;
    size_t count; /* in one block */
    ncclDataType_t type;
    ncclRedOp_t op;
    int root;
    int to, from;           /* a rank, ALL or NOBODY */
    bool scatters, gathers; /* `in`, or `out`, has a block for each rank */
    bool reduces;
};

/* NULL unless it is all in the memory of the communicator's GPU. */
static char *reach(ncclComm_t comm, const void *buffer, size_t bytes)
{
    struct standin_place place = standin_find((uintptr_t)buffer, bytes);
    bool usable = place.kind == STANDIN_MANAGED ||
                  (place.kind == STANDIN_DEVICE && place.device == comm->device);
    return usable ? place.data : NULL;
}

/* Two buffers may overlap only in the way that nccl.h calls in place. */
static bool lie_well(const struct call *call, int rank, size_t block, size_t in_bytes,
                     size_t out_bytes)
{
    uintptr_t in = (uintptr_t)call->in;
    uintptr_t out = (uintptr_t)call->out;
    return in + in_bytes <= out || out + out_bytes <= in || !in_bytes || !out_bytes ||
           in + (call->scatters ? rank * block : 0) == out + (call->gathers ? rank * block : 0);
}

static ncclResult_t add(const struct call *call, ncclComm_t comm)
{
    REQUIRE(!standin_must_fail(call->name), ncclSystemError);
    REQUIRE(standin_type_size(call->type) && call->op <= ncclAvg, ncclInvalidArgument);
    REQUIRE(call->to < comm->size && call->from < comm->size, ncclInvalidArgument);
    size_t block = call->count * standin_type_size(call->type);
    size_t in_bytes = call->to == NOBODY ? 0 : block * (call->scatters ? comm->size : 1);
    size_t out_bytes = call->from == NOBODY ? 0 : block * (call->gathers ? comm->size : 1);
    char *in = reach(comm, call->in, in_bytes);
    char *out = reach(comm, call->out, out_bytes);
    REQUIRE((in || !in_bytes) && (out || !out_bytes), ncclInvalidArgument);
    REQUIRE(lie_well(call, comm->rank, block, in_bytes, out_bytes), ncclInvalidArgument);
    REQUIRE(block > 0, ncclSuccess);

    struct envelope envelope;
    memset(&envelope, 0, sizeof envelope);
    bool tagless = call->root == NOBODY;
    snprintf(envelope.call, sizeof envelope.call, "%s", tagless ? "a message" : call->name);
    envelope.bytes = block;
    envelope.type = call->type;
    envelope.op = call->op;
    envelope.root = call->root;
    for (int peer = 0; peer < comm->size; peer++) {
        if (call->to == ALL || call->to == peer)
            standin_add_message(true, peer, in + (call->scatters ? peer * block : 0), &envelope);
        if (!call->reduces && (call->from == ALL || call->from == peer))
            standin_add_message(false, peer, out + (call->gathers ? peer * block : 0), &envelope);
    }
    if (call->reduces && call->from == ALL)
        standin_add_reduction(out, &envelope);
    return ncclSuccess;
}

static ncclResult_t issue(struct call call, ncclComm_t comm, cudaStream_t stream)
{
    LOCKED;
    ncclResult_t result = standin_begin_call(comm, stream);
    return standin_end_call(result == ncclSuccess ? add(&call, comm) : result);
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return issue((struct call){__func__, in, out, count, type, op, ALL, ALL, ALL, .reduces = true},
                 comm, stream);
}

ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
    int from = comm->rank == root ? ALL : NOBODY;
    return issue(
        (struct call){__func__, in, out, count, type, op, root, root, from, .reduces = true}, comm,
        stream);
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return issue((struct call){__func__, in, out, count, type, op, ALL, ALL, ALL, .scatters = true,
                               .reduces = true},
                 comm, stream);
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream)
{
    int to = comm->rank == root ? ALL : NOBODY;
    return issue(
        (struct call){__func__, in, out, count, type, .root = root, .to = to, .from = root}, comm,
        stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream)
{
    return issue((struct call){__func__, in, out, count, type, .root = ALL, .to = ALL, .from = ALL,
                               .gathers = true},
                 comm, stream);
}

ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return issue(
        (struct call){__func__, in, NULL, count, type, .root = NOBODY, .to = peer, .from = NOBODY},
        comm, stream);
}

ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return issue(
        (struct call){__func__, NULL, out, count, type, .root = NOBODY, .to = NOBODY, .from = peer},
        comm, stream);
}
