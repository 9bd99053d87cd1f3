/* All that the doors know of GPUs. In a build without CUDA every buffer is host memory. */
#ifndef PGS_GPU_GPU_H
#define PGS_GPU_GPU_H

#include "core/engine/task.h"

/* Collective over WORLD, after pgs_job_start; and local, once every team is destroyed. */
void pgs_gpu_start(void);
void pgs_gpu_stop(void);

/* After the start: whether the job has GPUs and this rank's host takes their buffers itself. */
bool pgs_gpu_host_moves_devices(void);

/* Local, in any state, before the team's shared memory goes. */
void pgs_gpu_team_destroy(struct pgs_team *team);

#ifdef PGS_HAVE_CUDA

/* Points at a word that stays NULL until the process loads another library: see gpu/watch.c. */
extern void *const volatile *_Atomic pgs_gpu_tripwire;

/* Whether some rank of the job has an NVIDIA driver. Equal on all ranks. */
extern bool pgs_gpu_in_job;

bool pgs_gpu_look_for_driver(void);
void pgs_gpu_consider(struct pgs_task *task);

/* Whether the program has loaded the CUDA driver, so that a buffer may be device memory. */
PGS_INLINE bool pgs_gpu_possible(void)
{
    return PGS_UNLIKELY(*atomic_load_explicit(&pgs_gpu_tripwire, memory_order_acquire)) &&
           pgs_gpu_look_for_driver();
}

/* Every rank calls this when a routed task is about to start, whatever its buffers are.
 * Where needed it puts a wrapper in place of task->algorithm, which runs the operation over NCCL or
 * stages it through the routed algorithm, and then sets task->path, detail and staged. The routed
 * algorithm finds the staged buffers in its own task's `op`; its task starts as a copy of this one.
 * The wrapper may start nonblocking collectives on team->comm. */
PGS_INLINE void pgs_gpu_wrap(struct pgs_task *task)
{
    if (PGS_UNLIKELY(pgs_gpu_in_job) || pgs_gpu_possible())
        pgs_gpu_consider(task);
}

#else

#define pgs_gpu_in_job false

PGS_INLINE bool pgs_gpu_possible(void)
{
    return false;
}

PGS_INLINE void pgs_gpu_wrap(struct pgs_task *task)
{
    (void)task;
}

#endif

#endif
