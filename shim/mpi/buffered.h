/* The room for buffered sends. Their copies lie on the heap, not in the attached buffer. */
#ifndef PGS_SHIM_MPI_BUFFERED_H
#define PGS_SHIM_MPI_BUFFERED_H

#include "core/base.h"

void pgs_mpi_note_attached(const void *buffer, int64_t size, bool to_process);

/* For a send that is about to be copied. False if no host would have had room for it. It may wait
 * for earlier ones. */
bool pgs_mpi_make_room_for_copy(size_t bytes);

#endif
