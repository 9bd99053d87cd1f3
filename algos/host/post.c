#include "algos/host/post.h"

#include <stdlib.h>

#include "algos/host/bytes.h"
#include "algos/host/ops.h"
#include "core/host/quirks.h"

/* These treat each element alike, so a long one becomes several calls. */
static bool goes_in_pieces(enum pgs_coll coll)
{
    return coll == PGS_BCAST || coll == PGS_REDUCE || coll == PGS_ALLREDUCE || pgs_coll_scans(coll);
}

static size_t piece_of(const struct pgs_op *op)
{
    return PGS_HOST_PIECE - PGS_HOST_PIECE % pgs_elem_size(op->reduction.elem);
}

size_t pgs_posting_requests(const struct pgs_op *op)
{
    return goes_in_pieces(op->coll) ? pgs_max(1, pgs_div_up(op->bytes, piece_of(op))) : 1;
}

static char *at(const struct pgs_buffer *buffer, size_t offset)
{
    return buffer->blocks && buffer->base ? buffer->base + offset : NULL;
}

static int post_piece(const struct pgs_op *op, size_t offset, MPI_Comm comm, MPI_Request *request)
{
    size_t bytes = pgs_min(op->bytes - offset, piece_of(op));
    char *in = at(&op->send, offset);
    char *out = at(&op->recv, offset);
    if (op->coll == PGS_BCAST)
        return PMPI(Ibcast)(in ? in : out, (int)bytes, MPI_BYTE, op->root, comm, request);

    int count = (int)(bytes / pgs_elem_size(op->reduction.elem));
    MPI_Datatype type = pgs_host_datatype(op->reduction.elem);
    MPI_Op host_op = pgs_host_op(op->reduction);
    if (op->coll == PGS_REDUCE)
        return PMPI(Ireduce)(in, out, count, type, host_op, op->root, comm, request);
    if (op->coll == PGS_SCAN)
        return PMPI(Iscan)(in, out, count, type, host_op, comm, request);
    if (op->coll == PGS_EXSCAN)
        return PMPI(Iexscan)(in, out, count, type, host_op, comm, request);
    return PMPI(Iallreduce)(op->in_place ? MPI_IN_PLACE : in, out, count, type, host_op, comm,
                            request);
}

static int post_even(const struct pgs_op *op, MPI_Comm comm, MPI_Request *request)
{
    int bytes = (int)op->bytes;
    char *in = at(&op->send, 0);
    char *out = at(&op->recv, 0);
    const void *own = op->in_place ? MPI_IN_PLACE : in;
    switch (op->coll) {
    case PGS_GATHER:
        return PMPI(Igather)(own, bytes, MPI_BYTE, out, bytes, MPI_BYTE, op->root, comm, request);
    case PGS_SCATTER:
        return PMPI(Iscatter)(in, bytes, MPI_BYTE, op->in_place ? MPI_IN_PLACE : out, bytes,
                              MPI_BYTE, op->root, comm, request);
    case PGS_ALLGATHER:
        return PMPI(Iallgather)(own, bytes, MPI_BYTE, out, bytes, MPI_BYTE, comm, request);
    default:
        return PMPI(Ialltoall)(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, comm, request);
    }
}

/* Describes what goes to, or comes from, each other rank; `only` is the one peer, or PGS_NO_ROOT.
 */
static int describe_peers(const struct pgs_buffer *buffer, const struct pgs_team *team, int only,
                          int *counts, int *displacements, MPI_Datatype *types)
{
    int code = MPI_SUCCESS;
    for (int peer = 0; peer < team->facts.size && buffer->blocks && code == MPI_SUCCESS; peer++) {
        if (peer == team->rank || (only != PGS_NO_ROOT && peer != only))
            continue;
        int block = buffer->blocks > 1 ? peer : 0;
        struct pgs_host_bytes range;
        code = pgs_host_bytes_make(
            &range, (uintptr_t)pgs_block_start(buffer, block) - (uintptr_t)buffer->base,
            pgs_block_bytes(buffer, block));
        counts[peer] = range.count;
        displacements[peer] = range.displacement;
        types[peer] = range.type;
    }
    return code;
}

/* Any pattern of blocks, of any size. The `v` forms always come here, because a rank knows only its
 * own counts and so could not agree with the others on a call with int counts. */
static int post_exchange(struct pgs_posting *posting, const struct pgs_op *op,
                         const struct pgs_team *team)
{
    int size = team->facts.size;
    MPI_Datatype *types = calloc(2 * (size_t)size, sizeof *types + 2 * sizeof(int));
    if (!types)
        return MPI_ERR_NO_MEM;
    posting->types = types;
    posting->type_count = 2 * size;
    for (int i = 0; i < 2 * size; i++)
        types[i] = MPI_BYTE;
    int *counts = (int *)(types + 2 * size);
    int *displs = counts + 2 * size;

    int code = describe_peers(&op->send, team, pgs_coll_fans_in(op->coll) ? op->root : PGS_NO_ROOT,
                              counts, displs, types);
    if (code == MPI_SUCCESS)
        code = describe_peers(&op->recv, team, pgs_coll_fans_out(op->coll) ? op->root : PGS_NO_ROOT,
                              counts + size, displs + size, types + size);
    if (code != MPI_SUCCESS)
        return code;

    if (op->send.blocks && op->recv.blocks && !op->in_place) {
        int from = op->send.blocks > 1 ? team->rank : 0;
        int to = op->recv.blocks > 1 ? team->rank : 0;
        pgs_block_copy(&op->recv, to, &op->send, from, 0,
                       pgs_min(pgs_block_bytes(&op->send, from), pgs_block_bytes(&op->recv, to)));
    }
    uintptr_t in = (uintptr_t)at(&op->send, 0);
    if (in == (uintptr_t)at(&op->recv, 0) && pgs_host_has(PGS_QUIRK_EQUAL_BUFFERS_MEAN_IN_PLACE)) {
        in++;
        for (int peer = 0; peer < size; peer++)
            displs[peer]--;
    }
    return PMPI(Ialltoallw)((const void *)in, counts, displs, types, at(&op->recv, 0),
                            counts + size, displs + size, types + size, team->comm,
                            posting->requests);
}

static int post(struct pgs_posting *posting, const struct pgs_op *op, const struct pgs_team *team)
{
    MPI_Request *request = &posting->requests[posting->posted];
    bool ragged = pgs_coll_is_ragged(op->coll);
    /* Hosts take two NULL buffers for an overlap, and a barrier is a valid empty collective. */
    if (op->coll == PGS_BARRIER || (!ragged && op->bytes == 0))
        return PMPI(Ibarrier)(team->comm, request);
    if (goes_in_pieces(op->coll))
        return post_piece(op, (size_t)posting->posted * piece_of(op), team->comm, request);
    if (!ragged && op->bytes <= PGS_HOST_PIECE / (size_t)team->facts.size)
        return post_even(op, team->comm, request);
    return post_exchange(posting, op, team);
}

bool pgs_posting_start(struct pgs_posting *posting, const struct pgs_op *op,
                       const struct pgs_team *team, struct pgs_error *error)
{
    for (size_t left = pgs_posting_requests(op); left > 0; left--, posting->posted++)
        if (!pgs_host_ok(post(posting, op, team), "starting the host's collective", error))
            return false;
    return true;
}

void pgs_posting_free(struct pgs_posting *posting)
{
    for (int i = 0; i < posting->type_count; i++)
        pgs_host_bytes_free(posting->types[i]);
    free(posting->types);
}
