/* The start and the end of the GPU layer, and of its state in a team. */
#include "gpu/gpu.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/settings/settings.h"
#include "core/shm/board.h"
#include "gpu/context.h"
#include "gpu/exchange.h"
#include "gpu/stage.h"
#include "gpu/team.h"

bool pgs_gpu_in_job;

/* The device files of Linux's driver and of WSL's. */
static bool has_driver(void)
{
    return pgs_gpu_possible() || access("/dev/nvidiactl", F_OK) == 0 ||
           access("/dev/dxg", F_OK) == 0;
}

void pgs_gpu_start(void)
{
    if (pgs_settings.disable)
        return;
    int found = has_driver() || pgs_settings.nccl == PGS_SWITCH_ON;
    int code =
        PGS_POLITELY(PMPI(Allreduce)(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_MAX, pgs_job.comm));
    pgs_gpu_in_job = code == MPI_SUCCESS && found;
}

bool pgs_gpu_host_moves_devices(void)
{
    return pgs_gpu_in_job && pgs_host_takes_devices(false);
}

void pgs_gpu_stop(void)
{
    pgs_gpu_in_job = false;
    pgs_cliques_release();
    pgs_stages_release();
    pgs_pool_release();
    pgs_contexts_release();
    pgs_links_release();
}

/* Unpinning may wait for a kernel, which waits for a peer, and that for this rank's next call. */
static void give_up_segment(struct pgs_gpu_team *gpu, struct pgs_shm *shm)
{
    shm->stays_mapped = pgs_pin_release_later(&gpu->segment, pgs_segment_bytes(shm->size));
    if (shm->stays_mapped)
        return;
    pgs_pin_release(&gpu->segment);
    pgs_pool_unreserve(gpu->segment_share);
}

void pgs_gpu_team_destroy(struct pgs_team *team)
{
    struct pgs_gpu_team *gpu = team->gpu;
    if (!gpu)
        return;
    gpu->clique.retired = !(pgs_team_condition(team) & PGS_TEAM_FAILED);
    pgs_nccl_path_abandon(gpu);
    if (gpu->segment.start)
        give_up_segment(gpu, team->shm);
    pgs_exchange_destroy(team);
    if (!gpu->vote.open && !gpu->vote.lent) {
        free(gpu->identities);
        free(gpu);
    }
    team->gpu = NULL;
}
