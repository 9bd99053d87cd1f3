/* Turns the arguments of a collective into a descriptor. */
#ifndef PGS_SHIM_MPI_DESCRIBE_H
#define PGS_SHIM_MPI_DESCRIBE_H

#include "core/host/neighbors.h"
#include "core/types/predefined.h"
#include "shim/mpi/call.h"

/* A rank that finds its call invalid gives it to the host alone. If the host took it, the rank
 * would wait there for peers that never come. So whatever a host lets pass must be valid here. */
enum pgs_mpi_verdict {
    PGS_MPI_VALID,
    PGS_MPI_ALIASED, /* it names one buffer twice; if it uses both, described as in place */
    PGS_MPI_UNEVEN,  /* described, but the blocks that it sends and receives differ in size */
    PGS_MPI_INVALID  /* the host refuses it before it communicates; or see the error */
};

/* The arguments that describe one buffer. */
struct pgs_mpi_side {
    const void *base;
    int64_t count;
    const void *counts, *displs;
    MPI_Datatype datatype;
    bool ragged, displaced; /* whether it should have counts, and displacements */
    bool lenient;           /* see PGS_QUIRK_UNCOMMITTED_TYPES_PASS */
    const int *neighbors;   /* the rank for each block, if it may be MPI_PROC_NULL */
};

/* The routed collective whose arguments look the same. */
enum pgs_coll pgs_mpi_likeness_of(int shape);

struct pgs_mpi_side pgs_mpi_send_side(const struct pgs_mpi_call *call, enum pgs_coll coll);
struct pgs_mpi_side pgs_mpi_recv_side(const struct pgs_mpi_call *call, enum pgs_coll coll);

static inline void pgs_mpi_name_neighbors(const struct pgs_neighbors *neighbors, enum pgs_coll coll,
                                          struct pgs_mpi_side *send, struct pgs_mpi_side *recv)
{
    if (pgs_coll_is_personalized(coll))
        send->neighbors = neighbors->ranks + neighbors->degrees.sources;
    recv->neighbors = neighbors->ranks;
}

/* The rare cases of the next function: a derived type, no data, a special address. */
bool pgs_mpi_describe_type(MPI_Datatype datatype, bool lenient, const int *neighbors,
                           struct pgs_buffer *buffer, struct pgs_error *error);

/* False for arguments that the host will refuse, or see the error. Not for a `w` form. */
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
    for (int block = 0; side.ragged && block < blocks; block++)
        if (pgs_ints_at(buffer->counts, block) < 0)
            return false;
    size_t size = pgs_predefined((uintptr_t)side.datatype)->size;
    if (PGS_UNLIKELY(size == 0 || !side.base || side.base == MPI_IN_PLACE))
        return pgs_mpi_describe_type(side.datatype, side.lenient, side.neighbors, buffer, error);
    buffer->type = (struct pgs_type){.size = size, .extent = (ptrdiff_t)size};
    return true;
}

/* Describes a call on an intracommunicator; `large` is its entry's. It leaves op->reduction zero,
 * and the buffers of a reduction have layouts if its type does. Set error->code to PGS_OK first.
 * An alltoallw needs pgs_mpi_release_typed afterwards, whatever the verdict. */
enum pgs_mpi_verdict pgs_mpi_describe(const struct pgs_mpi_call *call, enum pgs_coll coll,
                                      bool large, int rank, int size, struct pgs_op *op,
                                      struct pgs_error *error);

#endif
