/* All that the doors know of GPUs. In a build without CUDA every buffer is host memory.
 *
 * Call the functions below pgs_gpu_wrap only where pgs_gpu_possible(). They are thread-safe, as
 * long as one thread at a time uses each object. */
#ifndef PGS_GPU_GPU_H
#define PGS_GPU_GPU_H

#include "core/engine/task.h"

/* Collective over WORLD, after pgs_job_start; and local, once every team is destroyed. */
void pgs_gpu_start(void);
void pgs_gpu_stop(void);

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

/* Staging by hand, for point-to-point and nonblocking calls of the host:
 *
 *     open, step until done, give the host pgs_stage_op(), drain, step until done, close.
 *
 * For point-to-point, describe the buffer as one block of `send` or `recv` and zero the rest. */
struct pgs_stage;

/* Starts copying the input out. *stage is NULL if the host can take the buffers as they are. The
 * arrays of counts and displacements must outlive the stage. */
bool pgs_stage_open(struct pgs_stage **stage, const struct pgs_op *op, struct pgs_error *error);

/* pgs_stage_open, even if the host takes device buffers. */
bool pgs_stage_mirror(struct pgs_stage **stage, const struct pgs_op *op, struct pgs_error *error);

/* The same operation on host memory: only the two bases differ. */
const struct pgs_op *pgs_stage_op(const struct pgs_stage *stage);

/* Starts copying the output in, at most `bytes` of each block: SIZE_MAX, or what a receive got. */
void pgs_stage_drain(struct pgs_stage *stage, size_t bytes);

/* Advances the copies, and tells whether they have finished. Never blocks. */
enum pgs_step pgs_stage_step(struct pgs_stage *stage, struct pgs_error *error);

/* Waits for copies that are under way. Takes NULL too. */
void pgs_stage_close(struct pgs_stage *stage);

#endif
