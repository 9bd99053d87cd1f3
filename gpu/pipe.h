/* The pipe of core/types/buffer.h for CUDA. */
#ifndef PGS_GPU_PIPE_H
#define PGS_GPU_PIPE_H

#include "core/engine/task.h"
#include "core/host/neighbors.h"

#ifdef PGS_HAVE_CUDA

/* Before a message in shared memory starts: gives its task a pipe if its buffer is on a device,
 * and an error if that fails. Only where pgs_gpu_possible(). */
void pgs_gpu_open_pipe(struct pgs_task *task);

/* The same for a collective that is made of messages. Its task then works on copies in host memory,
 * and has a pipe that can only be closed, which copies the output in. `neighbors` is NULL unless it
 * is a neighbourhood collective. False on an error. */
bool pgs_gpu_stage_whole(struct pgs_task *task, const struct pgs_neighbors *neighbors);

#else

#define pgs_gpu_open_pipe(task) ((void)(task))
#define pgs_gpu_stage_whole(task, neighbors) ((void)(task), (void)(neighbors), true)

#endif

#endif
