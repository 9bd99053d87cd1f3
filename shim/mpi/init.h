/* The MPI door's start and end. */
#ifndef PGS_SHIM_MPI_INIT_H
#define PGS_SHIM_MPI_INIT_H

/* Starts the engine straight after the host's Init has succeeded, or ends the job with a message.
 */
void pgs_mpi_initialized(void);

/* For the runtime, whichever door starts it. */
void pgs_mpi_door_open(void);

#endif
