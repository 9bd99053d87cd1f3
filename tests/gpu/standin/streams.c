/* The driver's streams and events. Handles are never reused, so a dead one is always noticed. */
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/gpu/standin/inside.h"

struct work {
    bool (*run)(void *);
    void *argument;
    struct work *next;
};

/* The start of a stream or an event. */
struct handle {
    CUcontext context; /* NULL once destroyed */
    size_t *live;      /* its count in the log */
    bool is_stream;
    struct handle *next;
};

struct CUstream_st {
    struct handle handle;
    bool blocking; /* the default stream waits for it */
    struct work *first, *last;
    size_t queued, finished;
    CUgraph capture; /* the last that it joined */
};

struct CUevent_st {
    struct handle handle;
    struct point point;
    bool polled;
    CUgraph capture; /* that it was last recorded in */
};

static struct handle *handles;
static int synchronizing; /* threads in standin_wait_for_held_streams */

static void *new_handle(size_t bytes, size_t *live, bool is_stream)
{
    struct handle *handle = standin_allocate(bytes);
    *handle = (struct handle){standin_current(), live, is_stream, handles};
    if (live) {
        ++*live;
        standin_totals.creations++;
    }
    return handles = handle;
}

static void end_handle(struct handle *handle)
{
    handle->context = NULL;
    if (handle->live)
        --*handle->live;
}

static void check_alive(const struct handle *handle)
{
    if (!handle->context)
        standin_misuse("a destroyed %s is used", handle->is_stream ? "stream" : "event");
}

/* NULL for a default stream without a context. */
static CUstream resolve(CUstream stream)
{
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        check_alive(&stream->handle);
        return stream;
    }
    CUcontext context = standin_current();
    if (context && !context->default_stream)
        context->default_stream = new_handle(sizeof *stream, NULL, true);
    return context ? context->default_stream : NULL;
}

/* Runs a stream's work up to a point, as far as it can go now. */
static bool reach(struct point point)
{
    CUstream stream = point.stream;
    while (stream && stream->finished < point.queued) {
        struct work *work = stream->first;
        if (!work->run(work->argument))
            return false;
        stream->first = work->next;
        stream->finished++;
        free(work->argument);
        free(work);
    }
    return true;
}

static struct point end_of(CUstream stream)
{
    return (struct point){stream, stream->queued};
}

static void wait_for(struct point point)
{
    while (!reach(point))
        standin_pause();
}

static void append(CUstream stream, bool (*run)(void *), void *argument)
{
    struct work *work = standin_allocate(sizeof *work);
    *work = (struct work){run, argument, NULL};
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
}

static bool reach_point(void *point)
{
    return reach(*(struct point *)point);
}

static void append_wait(CUstream stream, struct point point)
{
    struct point *copy = standin_allocate(sizeof *copy);
    *copy = point;
    append(stream, reach_point, copy);
}

/* The default stream and the blocking streams of its context wait for each other. */
static void join_default_stream(CUstream stream)
{
    CUcontext context = stream->handle.context;
    if (stream->blocking && context->default_stream)
        append_wait(stream, end_of(context->default_stream));
    if (stream != context->default_stream)
        return;
    for (struct handle *other = handles; other; other = other->next)
        if (other->is_stream && other->context == context && ((CUstream)other)->blocking)
            append_wait(stream, end_of((CUstream)other));
}

void standin_join_capture(CUstream stream)
{
    resolve(stream)->capture = standin_capture();
}

bool standin_is_capturing(CUstream stream)
{
    stream = resolve(stream);
    return standin_capture() && stream && stream->capture == standin_capture();
}

/* The default stream would wait for a blocking stream that is being captured. */
static bool meets_capture(CUstream stream)
{
    if (stream != stream->handle.context->default_stream)
        return false;
    for (struct handle *other = handles; other; other = other->next)
        if (other->is_stream && other->context == stream->handle.context &&
            ((CUstream)other)->blocking && standin_is_capturing((CUstream)other))
            return true;
    return false;
}

#define REQUIRE_NO_CAPTURE(stream)                                   \
    REQUIRE(!standin_is_capturing(stream) && !meets_capture(stream), \
            standin_spoil_capture(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED))
#define REQUIRE_NOT_CAPTURED(event)                                                   \
    REQUIRE(!(event)->capture, standin_capture()                                      \
                                   ? standin_spoil_capture(CUDA_ERROR_CAPTURED_EVENT) \
                                   : CUDA_ERROR_CAPTURED_EVENT)

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER_CONTEXT;
    REQUIRE(!meets_capture(resolve(stream)), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *status = standin_is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                           : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult standin_enqueue(CUstream stream, bool (*work)(void *), void *argument)
{
    while (synchronizing > 0)
        standin_pause();
    stream = resolve(stream);
    if (!stream) {
        free(argument);
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    join_default_stream(stream);
    append(stream, work, argument);
    return CUDA_SUCCESS;
}

CUresult standin_enqueue_collective(CUstream stream, bool (*work)(void *), void *argument)
{
    stream = resolve(stream);
    CUcontext context = stream->handle.context;
    append_wait(stream, context->last_collective);
    CUresult result = standin_enqueue(stream, work, argument);
    context->last_collective = end_of(stream);
    return result;
}

static void finish_streams(CUcontext context)
{
    for (struct handle *handle = handles; handle; handle = handle->next)
        if (handle->is_stream && handle->context == context)
            wait_for(end_of((CUstream)handle));
}

void standin_drop_streams(CUcontext context)
{
    finish_streams(context);
    for (struct handle *handle = handles; handle; handle = handle->next)
        if (handle->context == context)
            end_handle(handle);
    context->default_stream = NULL;
}

#define REQUIRE_OWN(object)         \
    check_alive(&(object)->handle); \
    REQUIRE((object)->handle.context == standin_current(), CUDA_ERROR_INVALID_HANDLE)

CUresult cuCtxSynchronize(void)
{
    ENTER_UNSAFE;
    finish_streams(standin_current());
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    (void)priority;
    ENTER_CONTEXT;
    standin_wait_for_held_streams();
    *stream = new_handle(sizeof **stream, &standin_totals.streams, true);
    (*stream)->blocking = !(flags & CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream)
{
    ENTER;
    check_alive(&stream->handle);
    reach(end_of(stream));
    end_handle(&stream->handle);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER;
    stream = resolve(stream);
    REQUIRE(stream, CUDA_ERROR_INVALID_CONTEXT);
    *context = stream->handle.context;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER_UNSAFE;
    stream = resolve(stream);
    REQUIRE_NO_CAPTURE(stream);
    join_default_stream(stream);
    wait_for(end_of(stream));
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    ENTER_UNSAFE;
    stream = resolve(stream);
    REQUIRE_NO_CAPTURE(stream);
    return reach(end_of(stream)) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER_CONTEXT;
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    check_alive(&event->handle);
    if (event->capture) {
        REQUIRE(event->capture == standin_capture(), CUDA_ERROR_CAPTURED_EVENT);
        standin_join_capture(stream);
        return CUDA_SUCCESS;
    }
    stream = resolve(stream);
    REQUIRE_NO_CAPTURE(stream);
    append_wait(stream, event->point);
    return CUDA_SUCCESS;
}

struct condition {
    const atomic_uint *word;
    cuuint32_t value;
};

static bool holds(void *argument)
{
    const struct condition *condition = argument;
    return (int32_t)(*condition->word - condition->value) >= 0;
}

static bool is_any_stream_held(void)
{
    for (const struct handle *handle = handles; handle; handle = handle->next)
        if (handle->is_stream && handle->context == standin_current())
            for (const struct work *work = ((const struct CUstream_st *)handle)->first; work;
                 work = work->next)
                if (work->run == holds && !holds(work->argument))
                    return true;
    return false;
}

void standin_wait_for_held_streams(void)
{
    synchronizing++;
    while (is_any_stream_held())
        standin_pause();
    synchronizing--;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    ENTER_CONTEXT;
    struct standin_place place = standin_find(address, sizeof value);
    REQUIRE(flags == CU_STREAM_WAIT_VALUE_GEQ && address % sizeof value == 0 && place.data &&
                (place.kind == STANDIN_PINNED || place.kind == STANDIN_DEVICE),
            CUDA_ERROR_INVALID_VALUE);
    struct condition *condition = standin_allocate(sizeof *condition);
    *condition = (struct condition){(const atomic_uint *)place.data, value};
    return standin_enqueue(stream, holds, condition);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    ENTER_CONTEXT;
    *event = new_handle(sizeof **event, &standin_totals.events, false);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER;
    check_alive(&event->handle);
    end_handle(&event->handle);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER_CONTEXT;
    stream = resolve(stream);
    REQUIRE_OWN(event);
    REQUIRE_OWN(stream);
    event->capture = standin_is_capturing(stream) ? standin_capture() : NULL;
    REQUIRE(!event->capture, CUDA_SUCCESS);
    REQUIRE_NO_CAPTURE(stream);
    join_default_stream(stream);
    event->point = end_of(stream);
    event->polled = false;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER_UNSAFE;
    REQUIRE_OWN(event);
    REQUIRE_NOT_CAPTURED(event);
    bool first_poll = !event->polled && event->point.stream;
    event->polled = true;
    return !first_poll && reach(event->point) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER_UNSAFE;
    check_alive(&event->handle);
    REQUIRE_NOT_CAPTURED(event);
    wait_for(event->point);
    event->polled = true;
    return CUDA_SUCCESS;
}
