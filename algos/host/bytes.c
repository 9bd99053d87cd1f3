#include "algos/host/bytes.h"

int pgs_host_bytes_make_large(struct pgs_host_bytes *range, size_t offset, size_t bytes)
{
    *range = (struct pgs_host_bytes){.type = MPI_BYTE};
    MPI_Datatype piece;
    int code = PMPI(Type_contiguous)((int)PGS_HOST_PIECE, MPI_BYTE, &piece);
    if (code != MPI_SUCCESS)
        return code;

    size_t rest = bytes % PGS_HOST_PIECE;
    int lengths[] = {(int)(bytes / PGS_HOST_PIECE), (int)rest};
    MPI_Aint starts[] = {(MPI_Aint)offset, (MPI_Aint)(offset + bytes - rest)};
    MPI_Datatype types[] = {piece, MPI_BYTE};
    MPI_Datatype whole;
    code = PMPI(Type_create_struct)(2, lengths, starts, types, &whole);
    PMPI(Type_free)(&piece);
    if (code != MPI_SUCCESS)
        return code;
    *range = (struct pgs_host_bytes){.count = 1, .type = whole};
    return PMPI(Type_commit)(&range->type);
}
