/* Orders requests with the program's CUDA streams. */
#ifndef PGS_GPU_ORDERING_H
#define PGS_GPU_ORDERING_H

#include "core/engine/request.h"

enum pgs_staging {
    PGS_STAGE_WHEN_STARTED, /* by pgs_gpu_wrap, as the ranks then agree */
    PGS_STAGE_IF_NEEDED,    /* through a mirror, unless the host takes device buffers */
    PGS_STAGE_ALWAYS        /* through a mirror */
};

#ifdef PGS_HAVE_CUDA

/* On the caller's thread, once the task has its algorithm. Makes it wait for what `*stream` holds
 * now, if that is not NULL, and stages its device buffers. A failure is left in the task. */
bool pgs_gpu_order(struct pgs_task *task, void *const *stream, enum pgs_staging staging);

/* Makes what is queued on `stream` from now on wait for an asynchronous request. The program may
 * block on that stream next, so the progress thread must run. False if the driver cannot do it. */
bool pgs_gpu_hold_stream(struct pgs_request *request, void *stream);

#else

#define pgs_gpu_order(task, stream, staging) ((void)(stream), (void)(staging), true)
#define pgs_gpu_hold_stream(request, stream) ((void)(stream), false)

#endif

#endif
