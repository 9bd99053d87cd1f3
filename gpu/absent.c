/* gpu.h for a build without CUDA, where every buffer is host memory. */
#include "gpu/gpu.h"

void pgs_gpu_start(void)
{
}

void pgs_gpu_stop(void)
{
}

void pgs_gpu_team_destroy(struct pgs_team *team)
{
    (void)team;
}
