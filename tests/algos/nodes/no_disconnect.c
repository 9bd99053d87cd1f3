/* Preloaded into jobs on separate hosts, to let MPICH 4.0 finish.
 *
 * Its MPI_Finalize closes UCX's endpoints and then stops answering its peers. Over TCP, closing
 * needs an answer, so the slower rank hangs, with or without pgshim. Endpoints that stay open are
 * freed with the worker, after all ranks have met. */
#include "core/base.h"

PGS_EXPORT void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL; /* done at once */
}
