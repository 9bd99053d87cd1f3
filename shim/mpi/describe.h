/* Turns the arguments of a collective into a descriptor. It is all inline, so that each entry point
 * compiles to the few tests and stores that its own collective needs. */
#ifndef PGS_SHIM_MPI_DESCRIBE_H
#define PGS_SHIM_MPI_DESCRIBE_H

#include "shim/mpi/call.h"
#include "shim/mpi/predefined.h"

enum pgs_mpi_verdict {
    PGS_MPI_VALID,
    PGS_MPI_ALIASED, /* described as in place, though the call does not say so */
    PGS_MPI_UNEVEN,  /* described, but the blocks that it sends and receives differ in size */
    PGS_MPI_INVALID  /* every host refuses it before it communicates; or see the error */
};

/* The arguments that describe one buffer. */
struct pgs_mpi_side {
    const void *base;
    int64_t count;
    const void *counts, *displs;
    MPI_Datatype datatype;
    bool ragged, displaced; /* whether it should have counts, and displacements */
};

/* The rare cases of pgs_mpi_describe_side: a derived type, no data, a special address. */
bool pgs_mpi_describe_type(MPI_Datatype datatype, bool has_data, struct pgs_buffer *buffer,
                           struct pgs_error *error);

PGS_INLINE bool pgs_mpi_describe_side(struct pgs_mpi_side side, int blocks, bool large,
                                      struct pgs_buffer *buffer, struct pgs_error *error)
{
    *buffer = (struct pgs_buffer){.base = (char *)side.base,
                                  .blocks = blocks,
                                  .count = (size_t)side.count,
                                  .counts = {side.counts, large},
                                  .displs = {side.displs, large}};
    if (side.count < 0 || (side.ragged && !side.counts) || (side.displaced && !side.displs))
        return false;
    bool has_data = side.count > 0;
    for (int block = 0; side.ragged && block < blocks; block++) {
        if (pgs_ints_at(buffer->counts, block) < 0)
            return false;
        has_data |= pgs_ints_at(buffer->counts, block) > 0;
    }
    size_t size = pgs_predefined((uintptr_t)side.datatype)->size;
    if (PGS_UNLIKELY(size == 0 || !side.base || side.base == MPI_IN_PLACE))
        return pgs_mpi_describe_type(side.datatype, has_data, buffer, error);
    buffer->type = (struct pgs_type){.size = size, .extent = (ptrdiff_t)size};
    return true;
}

PGS_INLINE struct pgs_mpi_side pgs_mpi_send_side(const struct pgs_mpi_call *call,
                                                 enum pgs_coll coll)
{
    if (coll == PGS_BCAST)
        return (struct pgs_mpi_side){call->recvbuf, call->count, .datatype = call->datatype};
    if (pgs_coll_reduces(coll))
        return (struct pgs_mpi_side){call->sendbuf == MPI_IN_PLACE ? call->recvbuf : call->sendbuf,
                                     call->count, call->recvcounts, .datatype = call->datatype,
                                     .ragged = coll == PGS_REDUCE_SCATTER};
    bool ragged = coll == PGS_SCATTERV || coll == PGS_ALLTOALLV;
    return (struct pgs_mpi_side){call->sendbuf, call->sendcount, call->sendcounts,
                                 call->sdispls, call->sendtype,  ragged,
                                 ragged};
}

PGS_INLINE struct pgs_mpi_side pgs_mpi_recv_side(const struct pgs_mpi_call *call,
                                                 enum pgs_coll coll)
{
    if (coll == PGS_BCAST || pgs_coll_reduces(coll))
        return (struct pgs_mpi_side){call->recvbuf, call->count, .datatype = call->datatype};
    bool ragged = pgs_coll_is_ragged(coll) && coll != PGS_SCATTERV;
    return (struct pgs_mpi_side){call->recvbuf, call->recvcount, call->recvcounts,
                                 call->rdispls, call->recvtype,  ragged,
                                 ragged};
}

/* One block of a buffer as a buffer of its own. */
PGS_INLINE struct pgs_buffer pgs_block_as_buffer(const struct pgs_buffer *buffer, int block)
{
    return (struct pgs_buffer){.base = pgs_block_start(buffer, block),
                               .blocks = 1,
                               .count = pgs_block_count(buffer, block),
                               .type = buffer->type};
}

PGS_INLINE bool pgs_mpi_describe_buffers(const struct pgs_mpi_call *call, enum pgs_coll coll,
                                         bool large, int rank, int size, struct pgs_op *op,
                                         struct pgs_error *error)
{
    const bool is_root = call->root == rank;
    const bool moves = coll != PGS_BCAST && !pgs_coll_reduces(coll);
    const bool scatters = moves && pgs_coll_fans_out(coll);
    const bool sends = !pgs_coll_fans_out(coll) || is_root;
    const bool receives = coll == PGS_BCAST ? !is_root : !pgs_coll_fans_in(coll) || is_root;
    op->in_place = sends && receives && (scatters ? call->recvbuf : call->sendbuf) == MPI_IN_PLACE;

    struct pgs_mpi_side send = pgs_mpi_send_side(call, coll);
    struct pgs_mpi_side recv = pgs_mpi_recv_side(call, coll);
    if (coll == PGS_REDUCE && !is_root)
        send.base = call->sendbuf;
    if (sends && !(op->in_place && moves && !scatters) &&
        !pgs_mpi_describe_side(send, pgs_coll_is_personalized(coll) ? size : 1, large, &op->send,
                               error))
        return false;
    if (coll == PGS_REDUCE_SCATTER)
        recv.count = (int64_t)pgs_block_count(&op->send, rank);
    if (sends && receives && !moves && recv.base && recv.base != MPI_IN_PLACE)
        op->recv = (struct pgs_buffer){.base = (char *)recv.base,
                                       .blocks = 1,
                                       .count = (size_t)recv.count,
                                       .type = op->send.type};
    else if (receives && !(op->in_place && scatters) &&
             !pgs_mpi_describe_side(recv, moves && !scatters ? size : 1, large, &op->recv, error))
        return false;

    if (op->in_place && scatters)
        op->recv = pgs_block_as_buffer(&op->send, rank);
    else if (op->in_place && moves)
        op->send = pgs_coll_is_personalized(coll) ? op->recv : pgs_block_as_buffer(&op->recv, rank);
    return true;
}

PGS_INLINE size_t pgs_mpi_agreed_bytes(const struct pgs_op *op, enum pgs_coll coll)
{
    if (!pgs_coll_is_ragged(coll))
        return pgs_block_bytes(op->send.blocks > 0 ? &op->send : &op->recv, 0);
    if (coll != PGS_REDUCE_SCATTER && coll != PGS_ALLGATHERV)
        return 0;
    const struct pgs_buffer *all = coll == PGS_ALLGATHERV ? &op->recv : &op->send;
    size_t largest = 0;
    for (int block = 0; block < all->blocks; block++)
        largest = pgs_max(largest, pgs_block_bytes(all, block));
    return largest;
}

/* Where this rank's input and output begin, for comparing them. */
PGS_INLINE char *pgs_mpi_own_start(const struct pgs_buffer *buffer, enum pgs_coll coll, int rank)
{
    bool has_own = buffer->blocks > 1 && !pgs_coll_reduces(coll);
    return pgs_block_start(buffer, has_own ? rank : 0);
}

/* Describes a call on an intracommunicator; `large` is its entry's. It leaves op->reduction zero,
 * and the buffers of a reduction have layouts if its type does. Set error->code to PGS_OK first. */
PGS_INLINE enum pgs_mpi_verdict pgs_mpi_describe(const struct pgs_mpi_call *call,
                                                 enum pgs_coll coll, bool large, int rank, int size,
                                                 struct pgs_op *op, struct pgs_error *error)
{
    const bool rooted = pgs_coll_fans_out(coll) || pgs_coll_fans_in(coll);
    op->coll = coll;
    op->root = rooted ? call->root : PGS_NO_ROOT;
    op->reduction = (struct pgs_reduction){0};
    op->bytes = 0;
    op->in_place = false;
    op->send.blocks = op->recv.blocks = 0;
    if (coll == PGS_BARRIER)
        return PGS_MPI_VALID;
    if ((rooted && (call->root < 0 || call->root >= size)) ||
        !pgs_mpi_describe_buffers(call, coll, large, rank, size, op, error))
        return PGS_MPI_INVALID;
    op->bytes = pgs_mpi_agreed_bytes(op, coll);

    if (op->in_place || op->send.blocks == 0 || op->recv.blocks == 0)
        return PGS_MPI_VALID;
    if (!pgs_coll_is_ragged(coll) && pgs_block_bytes(&op->recv, 0) != op->bytes)
        return PGS_MPI_UNEVEN;
    if (PGS_LIKELY(pgs_mpi_own_start(&op->send, coll, rank) !=
                   pgs_mpi_own_start(&op->recv, coll, rank)) ||
        op->send.type.layout != op->recv.type.layout)
        return PGS_MPI_VALID;
    op->in_place = true;
    return PGS_MPI_ALIASED;
}

#endif
