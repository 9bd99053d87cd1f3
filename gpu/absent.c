/* gpu.h for a build without CUDA, where every buffer is host memory. */
#include "gpu/gpu.h"

void pgs_gpu_start(void)
{
}

bool pgs_gpu_host_moves_devices(void)
{
    return false;
}

void pgs_gpu_stop(void)
{
}

void pgs_gpu_team_destroy(struct pgs_team *team)
{
    (void)team;
}
