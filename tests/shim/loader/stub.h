/* The functions of an MPI in which every argument is a whole word, as no known ABI has them. Each
 * returns ANSWER if its arguments are WORD(1), WORD(2) and so on. */
#ifndef PGS_TESTS_SHIM_LOADER_STUB_H
#define PGS_TESTS_SHIM_LOADER_STUB_H

#include "core/base.h"

#define WORD(n) (0x7abc00007def0000 + (n)*0x100000001)
#define ANSWER 0x123456789

PGS_EXPORT int MPI_Init(int *argc, char ***argv);
PGS_EXPORT int MPI_Finalize(void);
PGS_EXPORT long MPI_Comm_rank(long, long);
PGS_EXPORT long MPI_Test(long, long, long);
PGS_EXPORT long MPI_Request_get_status_all(long, long, long, long);
PGS_EXPORT long MPI_Allreduce(long, long, long, long, long, long);
PGS_EXPORT long MPI_Sendrecv(long, long, long, long, long, long, long, long, long, long, long,
                             long);

/* With more arguments than the standard's, as a Fortran compiler may add. */
PGS_EXPORT long mpi_init_f08_(long, long);
PGS_EXPORT long mpi_barrier_f08_(long, long, long);
PGS_EXPORT long mpi_allreduce_(long, long, long, long, long, long, long, long, long);

#endif
