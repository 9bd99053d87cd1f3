#include "gpu/stream.h"

#include "gpu/context.h"
#include "gpu/residence.h"

/* These handles mean a stream of whichever context is current. */
static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* *context is NULL for a default stream on a thread that has no context. */
static bool find_context(CUstream stream, struct pgs_context **context, struct pgs_error *error)
{
    CUcontext handle = NULL;
    *context = NULL;
    if (is_default(stream))
        pgs_driver.cuCtxGetCurrent(&handle);
    else if (!PGS_CUDA(error, cuStreamGetCtx, stream, &handle))
        return false;
    if (handle)
        *context = pgs_context_of(handle, error);
    return !handle || *context;
}

static bool choose_context(CUstream stream, const struct pgs_op *op, struct pgs_context **context,
                           struct pgs_error *error)
{
    struct pgs_residence residence = {0};
    if (is_default(stream) &&
        (!pgs_residence_of(&op->send, &residence, error) ||
         (!residence.context && !pgs_residence_of(&op->recv, &residence, error))))
        return false;
    *context = residence.context;
    return residence.context || !stream || find_context(stream, context, error);
}

/* Needs the context entered. Using the legacy stream would spoil a blocking stream's capture. */
static CUresult ask_if_captured(CUstream stream, bool *captured)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = pgs_driver.cuStreamIsCapturing(stream, &status);
    *captured = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
                (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE);
    return result;
}

bool pgs_mark_set(struct pgs_mark *mark, void *stream, const struct pgs_op *op,
                  struct pgs_error *error)
{
    *mark = (struct pgs_mark){0};
    struct pgs_context *context = NULL;
    if (!choose_context(stream, op, &context, error))
        return false;
    if (!context)
        return true;
    if (!pgs_context_enter(context, error))
        return false;
    mark->context = context;
    CUresult result = ask_if_captured(stream, &mark->captured);
    bool unusable = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!unusable && pgs_driver_ok(result, "cuStreamIsCapturing", error))
        mark->event = pgs_event_record(context, stream, error);
    if (pgs_context_leave(error) && (mark->event || unusable))
        return true;
    pgs_mark_drop(mark);
    return false;
}

enum pgs_step pgs_mark_step(struct pgs_mark *mark, struct pgs_error *error)
{
    bool reached = true;
    bool ok = !mark->event || pgs_event_poll(mark->context, mark->event, &reached, error);
    if (ok && !reached)
        return PGS_STEP_IDLE;
    pgs_mark_drop(mark);
    return ok ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

void pgs_mark_drop(struct pgs_mark *mark)
{
    if (mark->event)
        pgs_event_recycle(mark->context, mark->event);
    *mark = (struct pgs_mark){0};
}

static bool enter_for(CUstream stream, struct pgs_context *otherwise, struct pgs_error *error)
{
    struct pgs_context *context = NULL;
    if (!find_context(stream, &context, error))
        return false;
    return pgs_context_enter(context ? context : otherwise, error);
}

bool pgs_stream_is_captured(void *stream, struct pgs_context *context)
{
    bool captured = false;
    if (enter_for(stream, context, NULL)) {
        ask_if_captured(stream, &captured);
        pgs_context_leave(NULL);
    }
    return captured;
}

bool pgs_stream_wait(void *stream, struct pgs_context *context, void *event,
                     struct pgs_error *error)
{
    if (!enter_for(stream, context, error))
        return false;
    bool waits = PGS_CUDA(error, cuStreamWaitEvent, stream, event, 0);
    return pgs_context_leave(error) && waits;
}

bool pgs_stream_follow(void *stream, struct pgs_context *context, void *leader,
                       struct pgs_error *error)
{
    if (!pgs_context_enter(context, error))
        return false;
    CUevent event = pgs_event_record(context, leader, error);
    bool follows =
        pgs_context_leave(error) && event && pgs_stream_wait(stream, context, event, error);
    if (event)
        pgs_event_recycle(context, event);
    return follows;
}
