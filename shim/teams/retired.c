#include "shim/teams/retired.h"

#include <pthread.h>

#include "core/engine/control.h"
#include "core/engine/hook.h"
#include "core/host/quirks.h"

struct retired {
    MPI_Comm comm;
    uint64_t group; /* 0 in an empty slot */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct retired resting[16];
static size_t next_slot;

static void dispose(struct retired old)
{
    if (!old.group)
        return;
    /* Into no room, so that no sender's buffer is read: it may be the program's again. */
    int found;
    MPI_Status status;
    while (PMPI(Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, old.comm, &found, &status) == MPI_SUCCESS &&
           found) {
        if (pgs_host_has(PGS_QUIRK_TRUNCATION_OVERRUNS))
            return; /* it may write a long message despite that, so the identity stays taken */
        (void)PGS_POLITELY(PMPI(Recv)(NULL, 0, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
                                      old.comm, MPI_STATUS_IGNORE));
    }
    /* The messages of an abandoned collective cannot be received, so that identity stays taken. */
    if (!pgs_control_failed_anywhere(old.group))
        PMPI(Comm_free)(&old.comm);
}

void pgs_retire(MPI_Comm comm, uint64_t group)
{
    pthread_mutex_lock(&lock);
    struct retired *slot = &resting[next_slot++ % PGS_COUNT_OF(resting)];
    struct retired oldest = *slot;
    *slot = (struct retired){comm, group};
    pthread_mutex_unlock(&lock);
    dispose(oldest);
}

void pgs_retired_free_all(void)
{
    for (size_t i = 0; i < PGS_COUNT_OF(resting); i++)
        pgs_retire(MPI_COMM_NULL, 0);
}
