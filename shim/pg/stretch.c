#include "shim/pg/stretch.h"

int pgs_stretch_make_large(struct pgs_stretch *stretch, size_t offset, size_t bytes)
{
    *stretch = (struct pgs_stretch){.type = MPI_BYTE};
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
    *stretch = (struct pgs_stretch){.count = 1, .type = whole};
    return PMPI(Type_commit)(&stretch->type);
}
