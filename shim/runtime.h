/* Starts and stops the engine behind both doors. */
#ifndef PGS_SHIM_RUNTIME_H
#define PGS_SHIM_RUNTIME_H

#include "core/error.h"

/* From a successful start until MPI ends. It is true under PGSHIM_DISABLE too. */
extern bool pgs_running;

/* Collective over WORLD the first time, once MPI runs; later calls do nothing. The engine stops by
 * itself when MPI_Finalize deletes the attributes of MPI_COMM_SELF. */
bool pgs_runtime_start(struct pgs_error *error);

/* Adds a function to call when the engine stops, while MPI still works. The last added runs first.
 */
void pgs_runtime_at_stop(void (*stop)(void));

#endif
