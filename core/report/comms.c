#include "core/report/comms.h"

#include <errno.h>
#include <stdlib.h>

#include "core/host/job.h"
#include "core/host/quirks.h"
#include "core/report/names.h"

atomic_uint pgs_comms_epoch = 1;

static struct pgs_names names;

void pgs_report_forget_comms(void)
{
    if (pgs_tallies)
        pgs_comms_epoch++;
}

/* With threads, this could hide another thread's error. */
MPI_Errhandler pgs_report_mute(void)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (pgs_host_has(PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS) && pgs_job.started &&
        pgs_job.thread_level != MPI_THREAD_MULTIPLE) {
        PMPI(Comm_get_errhandler)(MPI_COMM_WORLD, &handler);
        PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    }
    return handler;
}

void pgs_report_unmute(MPI_Errhandler handler)
{
    if (handler == MPI_ERRHANDLER_NULL)
        return;
    PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, handler);
    PMPI(Errhandler_free)(&handler);
}

static void reset(struct pgs_known_comm *known, uintptr_t handle)
{
    free(known->world_ranks);
    *known = (struct pgs_known_comm){.handle = handle, .epoch = pgs_comms_epoch};
}

void pgs_known_comm_learn(struct pgs_known_comm *known, MPI_Comm comm)
{
    reset(known, (uintptr_t)comm);
    if (comm == MPI_COMM_NULL)
        return;
    const int programs_errno = errno;
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    int is_inter = 0;
    MPI_Errhandler muted = pgs_report_mute();
    PMPI(Comm_get_name)(comm, name, &length);
    PMPI(Comm_test_inter)(comm, &is_inter);
    (is_inter ? PMPI(Comm_remote_size) : PMPI(Comm_size))(comm, &known->peers);
    pgs_report_unmute(muted);
    known->name = pgs_names_keep(&names, name);
    known->traits = !is_inter && known->peers == pgs_job.size ? PGS_TRAIT_EVERYONE : 0;
    errno = programs_errno;
}

static void get_comm_group(uintptr_t handle, MPI_Group *group)
{
    int is_inter = 0;
    PMPI(Comm_test_inter)((MPI_Comm)handle, &is_inter);
    (is_inter ? PMPI(Comm_remote_group) : PMPI(Comm_group))((MPI_Comm)handle, group);
}

static void get_window_group(uintptr_t handle, MPI_Group *group)
{
    PMPI(Win_get_group)((MPI_Win)handle, group);
}

static int world_rank_of(struct pgs_known_comm *known, int peer,
                         void (*get_group)(uintptr_t handle, MPI_Group *group))
{
    if (peer < 0 || peer >= known->peers)
        return -1;
    if (!known->world_ranks && !(known->world_ranks = calloc((size_t)known->peers, sizeof(int))))
        return -1;
    if (!known->world_ranks[peer]) {
        MPI_Group group = MPI_GROUP_NULL;
        int world_rank = MPI_UNDEFINED;
        get_group(known->handle, &group);
        PMPI(Group_translate_ranks)(group, 1, &peer, pgs_job.group, &world_rank);
        PMPI(Group_free)(&group);
        known->world_ranks[peer] = 2 + (world_rank == MPI_UNDEFINED ? -1 : world_rank);
    }
    return known->world_ranks[peer] - 2;
}

int pgs_known_peer_learn(struct pgs_known_comm *known, int peer)
{
    const int programs_errno = errno;
    const int world_rank = world_rank_of(known, peer, get_comm_group);
    errno = programs_errno;
    return world_rank;
}

int pgs_report_comm_peer(MPI_Comm comm, int peer)
{
    if (comm == MPI_COMM_WORLD)
        return peer >= 0 && peer < pgs_job.size ? peer : -1;
    struct pgs_tally *tally = pgs_tally();
    return tally ? pgs_known_peer(pgs_known_comm(tally, comm), peer) : -1;
}

int pgs_report_window_peer(MPI_Win window, int peer)
{
    struct pgs_tally *tally = pgs_tally();
    if (!tally)
        return -1;
    struct pgs_known_comm *known = pgs_known_place(tally, (uintptr_t)window);
    if (!pgs_is_known(known, (uintptr_t)window)) {
        MPI_Group group = MPI_GROUP_NULL;
        MPI_Errhandler muted = pgs_report_mute();
        reset(known, (uintptr_t)window);
        get_window_group(known->handle, &group);
        if (group != MPI_GROUP_NULL) {
            PMPI(Group_size)(group, &known->peers);
            PMPI(Group_free)(&group);
        }
        pgs_report_unmute(muted);
    }
    return world_rank_of(known, peer, get_window_group);
}
