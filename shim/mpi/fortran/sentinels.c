#include "shim/mpi/fortran/sentinels.h"

#include <pthread.h>

#include "core/host/host.h"

#define MOST_DEFINITIONS 16

/* No call with a buffer comes this way on MPICH. */
static const char *const symbols[PGS_SENTINELS] = {
#ifdef OPEN_MPI
    [PGS_SENTINEL_IN_PLACE] = "mpi_fortran_in_place_",
    [PGS_SENTINEL_BOTTOM] = "mpi_fortran_bottom_",
    [PGS_SENTINEL_STATUS_IGNORE] = "mpi_fortran_status_ignore_",
    [PGS_SENTINEL_STATUSES_IGNORE] = "mpi_fortran_statuses_ignore_",
#else
    [PGS_SENTINEL_STATUS_IGNORE] = "MPIR_F08_MPI_STATUS_IGNORE_OBJ",
    [PGS_SENTINEL_STATUSES_IGNORE] = "MPIR_F08_MPI_STATUSES_IGNORE_OBJ",
#endif
};

/* Fortran code that was loaded privately, as a Python extension is, has a common block of its own,
 * so every definition in the process counts. */
static struct {
    size_t count;
    void *address[MOST_DEFINITIONS];
} known[PGS_SENTINELS];

static void find_sentinels(void)
{
    for (size_t i = 0; i < PGS_SENTINELS; i++)
        if (symbols[i])
            known[i].count = pgs_loaded_symbols(symbols[i], known[i].address, MOST_DEFINITIONS);
}

bool pgs_is_sentinel(const void *address, enum pgs_sentinel sentinel)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sentinels);
    for (size_t i = 0; i < known[sentinel].count; i++)
        if (known[sentinel].address[i] == address)
            return true;
    return false;
}
