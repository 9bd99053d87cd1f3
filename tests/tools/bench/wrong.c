/* An MPI_Alltoall that gets its last float wrong, for pgshim-bench to notice. */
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
