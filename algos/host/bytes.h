/* A range of bytes as the count and datatype of an MPI call, however long it is and however far
 * from the call's buffer argument it starts. Needs none of MPI-4's large-count functions. */
#ifndef PGS_ALGOS_HOST_BYTES_H
#define PGS_ALGOS_HOST_BYTES_H

#include <limits.h>

#include "core/host/host.h"

/* The most that one call of the host is given as plain elements. */
#define PGS_HOST_PIECE ((size_t)1 << 30)

struct pgs_host_bytes {
    int count;
    int displacement; /* in bytes; 0 where the offset is 0 */
    MPI_Datatype type;
};

PGS_COLD int pgs_host_bytes_make_large(struct pgs_host_bytes *range, size_t offset, size_t bytes);

/* Returns the host's error code. The type is for pgs_host_bytes_free, even after a failure. */
static inline int pgs_host_bytes_make(struct pgs_host_bytes *range, size_t offset, size_t bytes)
{
    if (PGS_UNLIKELY(bytes > 0 && offset + bytes > INT_MAX))
        return pgs_host_bytes_make_large(range, offset, bytes);
    *range = (struct pgs_host_bytes){(int)bytes, bytes ? (int)offset : 0, MPI_BYTE};
    return MPI_SUCCESS;
}

static inline void pgs_host_bytes_free(MPI_Datatype type)
{
    if (PGS_UNLIKELY(type != MPI_BYTE))
        PMPI(Type_free)(&type);
}

#endif
