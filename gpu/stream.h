/* Places in the program's CUDA streams. Nothing here blocks. A stream only ever waits for an event
 * that has been recorded: many calls of the driver may wait for every stream, and would hang on one
 * that waits for work which pgshim has yet to queue. */
#ifndef PGS_GPU_STREAM_H
#define PGS_GPU_STREAM_H

#include "core/engine/task.h"

/* Zeroed, it has been passed. */
struct pgs_mark {
    struct pgs_context *context;
    void *event;
    bool captured; /* the place is in a graph, or would spoil one's capture; do not step it */
};

/* Marks the work queued on `stream` so far. Call it on the program's thread, and neither stage nor
 * start `op` until the mark is passed. NULL is the default stream of the device that holds the
 * operation's buffers, and marks nothing if they are host memory. */
bool pgs_mark_set(struct pgs_mark *mark, void *stream, const struct pgs_op *op,
                  struct pgs_error *error);

/* DONE, IDLE or FAILED. A final answer zeroes the mark, and so does dropping it. */
enum pgs_step pgs_mark_step(struct pgs_mark *mark, struct pgs_error *error);
void pgs_mark_drop(struct pgs_mark *mark);

/* In these three a default stream is the calling thread's, or that of `context` if it has none. The
 * second makes a stream wait for an event, and the third for what another stream holds now. */
bool pgs_stream_is_captured(void *stream, struct pgs_context *context);
bool pgs_stream_wait(void *stream, struct pgs_context *context, void *event,
                     struct pgs_error *error);
bool pgs_stream_follow(void *stream, struct pgs_context *context, void *leader,
                       struct pgs_error *error);

#endif
