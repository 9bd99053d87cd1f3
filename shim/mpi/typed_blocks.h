/* The buffers of the `w` forms, which have a datatype for each block. */
#ifndef PGS_SHIM_MPI_TYPED_BLOCKS_H
#define PGS_SHIM_MPI_TYPED_BLOCKS_H

#include "shim/mpi/call.h"

#define PGS_MPI_FEW_BLOCKS 32

/* Spares a blocking call on a few ranks its allocations. */
struct pgs_mpi_room {
    struct {
        struct pgs_type types[PGS_MPI_FEW_BLOCKS];
        int64_t bytes[PGS_MPI_FEW_BLOCKS];
    } send, recv;
};

/* Describes both buffers, with so many blocks each. In place they are equal. False for arguments
 * that the host will refuse, or see the error. `neighbors` lists the sources and then the
 * destinations; it and `room` may be NULL. */
bool pgs_mpi_describe_typed(const struct pgs_mpi_call *call, int sent, int received,
                            const int *neighbors, struct pgs_mpi_room *room,
                            struct pgs_buffer *send, struct pgs_buffer *recv,
                            struct pgs_error *error);

/* The buffers hold memory and layouts until this, even after a failure. It takes any others too. */
void pgs_mpi_release_typed(const struct pgs_buffer *send, const struct pgs_buffer *recv,
                           const struct pgs_mpi_room *room);

#endif
