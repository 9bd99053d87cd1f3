/* Orders requests with the program's CUDA streams. */
#ifndef PGS_GPU_ORDERING_H
#define PGS_GPU_ORDERING_H

#include "core/engine/request.h"

enum pgs_staging {
    PGS_STAGE_WHEN_STARTED, /* by pgs_gpu_wrap, as the ranks then agree */
    PGS_STAGE_IF_NEEDED,    /* through a mirror, unless the host takes device buffers */
    PGS_STAGE_ALWAYS,       /* through a mirror */
    PGS_STAGE_BY_PIPE       /* a message in shared memory */
};

/* How a call of a process group stands to the program's streams. */
struct pgs_order {
    void *stream;
    int64_t limit;
    bool promised; /* the group is in stream order: see gpu/streamed.h */
    bool asynchronous;
    bool awaits_proof; /* set by pgs_gpu_order */
};

#ifdef PGS_HAVE_CUDA

/* On the caller's thread, once the request has its algorithm. Makes it wait for what the stream
 * holds now, if there is an `order`, and stages its device buffers or queues it in stream order. A
 * failure dooms it. False, with the error in its task, if it is refused and must not begin. */
bool pgs_gpu_order(struct pgs_request *request, struct pgs_order *order, enum pgs_staging staging);

/* Once an asynchronous request has been submitted: keeps the caller until NCCL has it, if the
 * promised order needs that. */
void pgs_gpu_keep_order(struct pgs_request *request, const struct pgs_order *order);

#else

#define pgs_gpu_order(request, order, staging) ((void)(order), (void)(staging), true)
#define pgs_gpu_keep_order(request, order) ((void)(order))

#endif

#endif
