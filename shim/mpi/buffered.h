/* The room for buffered sends. Their copies lie on the heap, not in the attached buffer. */
#ifndef PGS_SHIM_MPI_BUFFERED_H
#define PGS_SHIM_MPI_BUFFERED_H

#include "shim/mpi/call.h"

/* Also before pgshim has started, since a Session may attach one. */
void pgs_mpi_note_attached(const struct pgs_mpi_call *call);

/* For a send that is about to be copied. False if no host would have had room for it. It may wait
 * for earlier ones. */
bool pgs_mpi_make_room_for_copy(size_t bytes);

#endif
