/* The pipe of core/types/buffer.h for CUDA. */
#ifndef PGS_GPU_PIPE_H
#define PGS_GPU_PIPE_H

#include "core/engine/task.h"

#ifdef PGS_HAVE_CUDA

/* Before a message in shared memory starts: gives its task a pipe if its buffer is on a device,
 * and an error if that fails. Only where pgs_gpu_possible(). */
void pgs_gpu_open_pipe(struct pgs_task *task);

#else

#define pgs_gpu_open_pipe(task) ((void)(task))

#endif

#endif
