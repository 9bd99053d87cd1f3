/* What pgshim keeps in each CUDA context that holds one of the program's buffers. */
#ifndef PGS_GPU_CONTEXT_H
#define PGS_GPU_CONTEXT_H

#include <pthread.h>

#include "core/types/buffer.h"
#include "gpu/driver.h"

/* Lives until pgs_contexts_release, even if the program destroys the context first. */
struct pgs_context {
    CUcontext handle;
    unsigned long long id; /* a reset keeps the handle, but not the id */
    CUdevice device;
    bool primary;            /* the one that the CUDA runtime, and so NCCL, uses */
    atomic_bool replaced;    /* the handle now names another context */
    atomic_bool flagged;     /* it has CU_CTX_SYNC_MEMOPS */
    atomic_bool synchronous; /* and the calls from before that have run */

    pthread_mutex_t lock;              /* for the members below */
    CUstream _Atomic lanes[PGS_LANES]; /* all movers share them, so only copies are queued here */
    CUevent *spare_events;
    size_t spares, spare_capacity;
    struct pgs_context *next;
};

/* NULL on failure, here and below. `error` may be NULL throughout. */
struct pgs_context *pgs_context_of(CUcontext handle, struct pgs_error *error);

/* For memory from a pool or from the virtual memory API, which belongs to no context. */
struct pgs_context *pgs_context_primary(CUdevice device, struct pgs_error *error);

/* The calling thread's context, or else the one met last; NULL if there is neither. */
struct pgs_context *pgs_context_in_use(void);

/* Whether it is certain that the context still exists. Many programs reset their device before
 * MPI_Finalize, and its streams and events must then not be touched. */
bool pgs_context_is_alive(const struct pgs_context *context);

/* Make the context current, and give the thread its own back. */
bool pgs_context_enter(const struct pgs_context *context, struct pgs_error *error);
bool pgs_context_leave(struct pgs_error *error);

/* These three need the context entered. A new stream neither waits for the default stream nor
 * queues behind the program's kernels. */
CUstream pgs_context_new_stream(struct pgs_error *error);
CUstream pgs_context_lane(struct pgs_context *context, enum pgs_lane lane, struct pgs_error *error);
CUevent pgs_event_record(struct pgs_context *context, CUstream stream, struct pgs_error *error);

/* Sets *reached. Never blocks. */
bool pgs_event_poll(const struct pgs_context *context, CUevent event, bool *reached,
                    struct pgs_error *error);

/* Hands back an event from pgs_event_record, reached or not. */
void pgs_event_recycle(struct pgs_context *context, CUevent event);

void pgs_contexts_release(void);

#endif
