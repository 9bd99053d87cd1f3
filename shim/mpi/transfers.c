#include "shim/mpi/transfers.h"

PGS_THREAD_LOCAL size_t pgs_mpi_bytes_in_transfer;
