#include "shim/mpi/typed_blocks.h"

#include <stdlib.h>

#include "core/types/predefined.h"

/* The arguments for one buffer, and where to keep what is learned of it, if it is not to be
 * allocated. */
struct side {
    const void *base;
    struct pgs_ints counts, displs;
    const MPI_Datatype *datatypes;
    const int *neighbors; /* or NULL */
    struct pgs_type *types;
    int64_t *bytes;
};

static struct pgs_ints displs_of(const void *displs, const MPI_Aint *offsets, bool large)
{
    return offsets ? (struct pgs_ints){offsets, sizeof *offsets == sizeof(int64_t)}
                   : (struct pgs_ints){displs, large};
}

/* As in the other forms, a block without data may have any datatype. */
PGS_INLINE bool describe_block(const struct side *side, int block, const struct pgs_buffer *buffer,
                               struct pgs_error *error)
{
    ptrdiff_t count = pgs_ints_at(side->counts, block);
    if (side->neighbors && side->neighbors[block] == MPI_PROC_NULL && count > 0)
        count = 0;
    MPI_Datatype datatype = side->datatypes[block];
    const size_t size = pgs_predefined((uintptr_t)datatype)->size;
    struct pgs_type type = {size, (ptrdiff_t)size, NULL};
    if (count < 0 ||
        (count > 0 && size == 0 && !pgs_type_check_and_describe(datatype, &type, error)))
        return false;
    pgs_layout_retain(type.layout);
    side->types[block] = pgs_type_copy(&type);
    side->bytes[block] = count * (int64_t)type.size;
    /* A null address suits only a type that holds addresses. */
    return side->bytes[block] == 0 || type.layout || pgs_block_start(buffer, block);
}

PGS_INLINE bool describe(struct side side, int blocks, struct pgs_buffer *buffer,
                         struct pgs_error *error)
{
    if (blocks == 0)
        return true;
    if (side.base == MPI_IN_PLACE || !side.counts.values || !side.displs.values || !side.datatypes)
        return false;
    if (!side.types || blocks > PGS_MPI_FEW_BLOCKS) {
        if (!(side.types = malloc((size_t)blocks * (sizeof *side.types + sizeof *side.bytes))))
            return pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory to describe the buffers");
        side.bytes = (int64_t *)(side.types + blocks);
    }
    *buffer = (struct pgs_buffer){.base = (char *)side.base,
                                  .type = {1, 1, NULL},
                                  .counts = {side.bytes, true},
                                  .displs = side.displs,
                                  .types = side.types};
    while (buffer->blocks < blocks) {
        const int block = buffer->blocks++;
        side.types[block].layout = NULL;
        if (!describe_block(&side, block, buffer, error))
            return false;
        if (side.types[block].layout)
            buffer->type.layout = side.types[block].layout;
    }
    return true;
}

bool pgs_mpi_describe_typed(const struct pgs_mpi_call *call, int sent, int received,
                            const int *neighbors, struct pgs_mpi_room *room,
                            struct pgs_buffer *send, struct pgs_buffer *recv,
                            struct pgs_error *error)
{
    const bool large = call->entry->large;
    const struct side out = {call->sendbuf,
                             {call->sendcounts, large},
                             displs_of(call->sdispls, call->soffsets, large),
                             call->sendtypes,
                             neighbors ? neighbors + received : NULL,
                             room ? room->send.types : NULL,
                             room ? room->send.bytes : NULL};
    const struct side in = {call->recvbuf,
                            {call->recvcounts, large},
                            displs_of(call->rdispls, call->roffsets, large),
                            call->recvtypes,
                            neighbors,
                            room ? room->recv.types : NULL,
                            room ? room->recv.bytes : NULL};
    *send = *recv = (struct pgs_buffer){0};
    if (!describe(in, received, recv, error))
        return false;
    if (call->sendbuf != MPI_IN_PLACE)
        return describe(out, sent, send, error);
    *send = *recv;
    return true;
}

static void release(const struct pgs_buffer *buffer, const struct pgs_type *room)
{
    if (buffer->blocks == 0 || !pgs_buffer_is_typed(buffer))
        return;
    for (int block = 0; block < buffer->blocks; block++)
        if (buffer->types[block].layout)
            pgs_layout_release(buffer->types[block].layout);
    if (buffer->types != room)
        free((void *)buffer->types);
}

void pgs_mpi_release_typed(const struct pgs_buffer *send, const struct pgs_buffer *recv,
                           const struct pgs_mpi_room *room)
{
    if (send->blocks > 0 && (recv->blocks == 0 || send->types != recv->types))
        release(send, room ? room->send.types : NULL);
    release(recv, room ? room->recv.types : NULL);
}
