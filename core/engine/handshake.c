#include "core/engine/handshake.h"

#include "core/engine/wait.h"
#include "core/float_mode.h"
#include "core/host/job.h"
#include "core/settings/settings.h"

#define PATIENCE 5.0 /* seconds; the ranks leave MPI_Init nearly together */
#define TAG (PGS_TAG_END - 1)

enum pgs_handshake_role pgs_handshake_role;

static enum pgs_step test(void *request)
{
    int done = 0;
    return PMPI(Test)(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done ? PGS_STEP_DONE
                                                                                : PGS_STEP_IDLE;
}

/* Both neighbours in a ring are asked, so each run of silent ranks has a rank that names it. */
static void ask(void)
{
    pgs_settings = pgs_settings_preview();
    const int rank = pgs_job.rank;
    const int peers[2] = {(rank + 1) % pgs_job.size, (rank + pgs_job.size - 1) % pgs_job.size};
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        PMPI(Irecv)(NULL, 0, MPI_BYTE, peers[i], TAG, MPI_COMM_WORLD, &requests[i]);
        PMPI(Isend)(NULL, 0, MPI_BYTE, peers[i], TAG, MPI_COMM_WORLD, &requests[2 + i]);
    }

    bool fatal = pgs_settings.timeout > 0 && pgs_settings.on_timeout == PGS_ON_TIMEOUT_ABORT;
    double patience = pgs_settings.timeout > 0 ? pgs_settings.timeout : PATIENCE;
    int64_t limit = pgs_nanoseconds(patience);
    for (int i = 0; i < 4;) {
        if (pgs_wait(test, &requests[i], limit)) {
            i++;
            continue;
        }
        (fatal ? pgs_job_abort : pgs_say)(
            "MPI_Init on rank %d has waited %g s for rank %d, which likely was not preloaded with "
            "pgshim; every rank must be, so start each program with pgshim-run",
            rank, patience, peers[i % 2]);
        limit = PGS_FOREVER;
    }
}

static enum pgs_step answer_and_test(void *barrier)
{
    int asked = 0;
    MPI_Status status;
    PMPI(Iprobe)(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &asked, &status);
    if (asked) {
        PMPI(Recv)(NULL, 0, MPI_BYTE, status.MPI_SOURCE, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        PMPI(Send)(NULL, 0, MPI_BYTE, status.MPI_SOURCE, TAG, MPI_COMM_WORLD);
    }
    return test(barrier);
}

/* A rank joins the barrier once it has its answers, so no question outlives the barrier. */
void pgs_handshake(void)
{
    if (pgs_handshake_role == PGS_HANDSHAKE_ASK)
        ask();
    MPI_Request barrier;
    PMPI(Ibarrier)(MPI_COMM_WORLD, &barrier);
    pgs_wait(pgs_handshake_role == PGS_HANDSHAKE_ANSWER ? answer_and_test : test, &barrier,
             PGS_FOREVER);
    pgs_handshake_role = PGS_HANDSHAKE_NONE;
}
