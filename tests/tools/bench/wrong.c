/* MPI functions that get one element wrong, for pgshim-bench to notice. */
#include <mpi.h>

#include "core/base.h"

PGS_EXPORT int MPI_Alltoall(const void *in, int in_count, MPI_Datatype in_type, void *out,
                            int count, MPI_Datatype type, MPI_Comm comm)
{
    int ranks, code = PMPI_Alltoall(in, in_count, in_type, out, count, type, comm);
    PMPI_Comm_size(comm, &ranks);
    ((float *)out)[ranks * count - 1] += 1;
    return code;
}

PGS_EXPORT int MPI_Scan(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm)
{
    int code = PMPI_Scan(in, out, count, type, op, comm);
    ((double *)out)[count - 1] += 1;
    return code;
}

/* Spoils the last of several doubles, or the first gap of a single vector. */
PGS_EXPORT int MPI_Sendrecv(const void *in, int in_count, MPI_Datatype in_type, int to, int in_tag,
                            void *out, int count, MPI_Datatype type, int from, int tag,
                            MPI_Comm comm, MPI_Status *status)
{
    int code =
        PMPI_Sendrecv(in, in_count, in_type, to, in_tag, out, count, type, from, tag, comm, status);
    ((uint64_t *)out)[count > 1 ? count - 1 : 1] ^= 1;
    return code;
}
