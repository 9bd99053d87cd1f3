/* The MPI door's start and end. */
#ifndef PGS_SHIM_MPI_INIT_H
#define PGS_SHIM_MPI_INIT_H

/* Follows an Init. If that has started the host, starts the engine or ends the job with a message.
 */
void pgs_mpi_initialized(void);

/* PMPI_Init, PMPI_Init_thread and PMPI_Finalize for a tool in front of pgshim that looks them up.
 */
int pgs_mpi_init_for_tool(int *argc, char ***argv);
int pgs_mpi_init_thread_for_tool(int *argc, char ***argv, int required, int *provided);
int pgs_mpi_finalize_for_tool(void);

#endif
