/* Collectives in stream order: the caller queues them on NCCL's stream, with no vote and no wait
 * for the GPU. The program has promised what the ranks would otherwise vote on, so the choice reads
 * only what is equal on all of them. */
#ifndef PGS_GPU_STREAMED_H
#define PGS_GPU_STREAMED_H

#include "core/engine/request.h"
#include "gpu/stream.h"

enum pgs_streaming {
    PGS_STREAMING_NEVER,    /* NCCL will not run it */
    PGS_STREAMING_UNPROVEN, /* it must go the way of the votes, and end before the next is made */
    PGS_STREAMING_READY,
    PGS_STREAMING_REFUSED /* see the task's error */
};

/* On the caller's thread, before the request begins. Waits until the team's earlier collectives
 * have ended or are on the stream, for at most `limit`. */
enum pgs_streaming pgs_streamed_admit(struct pgs_request *request, int64_t limit);

/* Takes the mark over. The request is posted once it is on the stream, and fails `limit` later. A
 * captured one ends at that point instead. */
void pgs_streamed_assign(struct pgs_request *request, void *stream, struct pgs_mark mark,
                         int64_t limit);

/* After that, on the caller's thread: leads a capture back to the stream that it came from. */
void pgs_streamed_rejoin(struct pgs_request *request);

/* Whether NCCL's stream of this team is part of a capture, and so can run nothing now. */
bool pgs_streamed_in_capture(struct pgs_team *team);

#ifdef PGS_HAVE_CUDA

/* Whether an asynchronous request is on NCCL's stream, where other streams can wait for it. */
bool pgs_streamed_is_pending(const struct pgs_request *request);

/* Makes what is queued on `stream` from now on wait for it. False if the caller must wait instead.
 */
bool pgs_streamed_follow(struct pgs_request *request, void *stream);

#else

#define pgs_streamed_is_pending(request) false
#define pgs_streamed_follow(request, stream) ((void)(stream), false)

#endif

#endif
