#include "gpu/context.h"

#include <stdlib.h>

/* A primary context that pgshim has retained. */
struct retained {
    CUdevice device;
    CUcontext handle;
    struct retained *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for changes to both lists */
static struct pgs_context *_Atomic contexts;             /* newest first; read without the lock */
static struct retained *primaries;

static struct pgs_context *find(unsigned long long id)
{
    struct pgs_context *context = atomic_load_explicit(&contexts, memory_order_acquire);
    while (context && context->id != id)
        context = context->next;
    return context;
}

static void *allocate(size_t bytes, struct pgs_error *error)
{
    void *memory = calloc(1, bytes);
    if (!memory && error)
        pgs_fail(error, PGS_ERR_NO_MEMORY, "no memory for a CUDA context's state");
    return memory;
}

static bool read_device(struct pgs_context *context, struct pgs_error *error)
{
    if (!pgs_context_enter(context, error))
        return false;
    bool known = PGS_CUDA(error, cuCtxGetDevice, &context->device);
    return pgs_context_leave(error) && known;
}

static bool has_id(CUcontext handle, unsigned long long wanted)
{
    unsigned long long id = 0;
    return handle && PGS_CUDA(NULL, cuCtxGetId, handle, &id) && id == wanted;
}

/* Asks for the state first, since retaining an inactive primary context would create it. */
static bool is_active_primary(const struct pgs_context *context)
{
    CUcontext handle = NULL;
    unsigned flags = 0;
    int active = 0;
    if (!PGS_CUDA(NULL, cuDevicePrimaryCtxGetState, context->device, &flags, &active) || !active ||
        !PGS_CUDA(NULL, cuDevicePrimaryCtxRetain, &handle, context->device))
        return false;
    bool same = has_id(handle, context->id);
    pgs_driver.cuDevicePrimaryCtxRelease(context->device);
    return same;
}

static struct pgs_context *add(CUcontext handle, unsigned long long id, struct pgs_error *error)
{
    struct pgs_context *context = allocate(sizeof *context, error);
    if (!context)
        return NULL;
    context->handle = handle;
    context->id = id;
    if (!read_device(context, error)) {
        free(context);
        return NULL;
    }
    context->primary = is_active_primary(context);
    pthread_mutex_init(&context->lock, NULL);
    context->next = contexts;
    for (struct pgs_context *older = context->next; older; older = older->next)
        if (older->handle == handle)
            older->replaced = true;
    atomic_store_explicit(&contexts, context, memory_order_release);
    return context;
}

struct pgs_context *pgs_context_of(CUcontext handle, struct pgs_error *error)
{
    unsigned long long id = 0;
    if (!PGS_CUDA(error, cuCtxGetId, handle, &id))
        return NULL;
    struct pgs_context *context = find(id);
    if (PGS_LIKELY(context))
        return context;
    pthread_mutex_lock(&lock);
    context = find(id);
    if (!context)
        context = add(handle, id, error);
    pthread_mutex_unlock(&lock);
    return context;
}

static CUcontext retain_once(CUdevice device, struct pgs_error *error)
{
    for (struct retained *primary = primaries; primary; primary = primary->next)
        if (primary->device == device)
            return primary->handle;
    struct retained *primary = allocate(sizeof *primary, error);
    if (!primary || !PGS_CUDA(error, cuDevicePrimaryCtxRetain, &primary->handle, device)) {
        free(primary);
        return NULL;
    }
    primary->device = device;
    primary->next = primaries;
    primaries = primary;
    return primary->handle;
}

struct pgs_context *pgs_context_primary(CUdevice device, struct pgs_error *error)
{
    pthread_mutex_lock(&lock);
    CUcontext handle = retain_once(device, error);
    pthread_mutex_unlock(&lock);
    return handle ? pgs_context_of(handle, error) : NULL;
}

struct pgs_context *pgs_context_in_use(void)
{
    CUcontext handle = NULL;
    if (PGS_CUDA(NULL, cuCtxGetCurrent, &handle) && handle)
        return pgs_context_of(handle, NULL);
    return atomic_load_explicit(&contexts, memory_order_acquire);
}

/* Our own handle may dangle, so only handles that the driver gives out now are looked into. */
bool pgs_context_is_alive(const struct pgs_context *context)
{
    CUcontext handle = NULL;
    return (PGS_CUDA(NULL, cuCtxGetCurrent, &handle) && has_id(handle, context->id)) ||
           is_active_primary(context);
}

/* While any thread captures a graph, a query or a wait on another would spoil that capture, unless
 * this thread's mode is relaxed. */
static _Thread_local int entered;
static _Thread_local CUstreamCaptureMode own_mode;

bool pgs_context_enter(const struct pgs_context *context, struct pgs_error *error)
{
    if (!PGS_CUDA(error, cuCtxPushCurrent, context->handle))
        return false;
    if (entered++ == 0) {
        own_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        pgs_driver.cuThreadExchangeStreamCaptureMode(&own_mode);
    }
    return true;
}

bool pgs_context_leave(struct pgs_error *error)
{
    CUcontext ours = NULL;
    if (--entered == 0)
        pgs_driver.cuThreadExchangeStreamCaptureMode(&own_mode);
    return PGS_CUDA(error, cuCtxPopCurrent, &ours);
}

CUstream pgs_context_new_stream(struct pgs_error *error)
{
    int lowest = 0;
    int highest = 0;
    if (!PGS_CUDA(NULL, cuCtxGetStreamPriorityRange, &lowest, &highest))
        highest = 0;
    CUstream stream = NULL;
    if (!PGS_CUDA(error, cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, highest))
        return NULL;
    return stream;
}

CUstream pgs_context_lane(struct pgs_context *context, enum pgs_lane lane, struct pgs_error *error)
{
    if (PGS_UNLIKELY(!context->lanes[lane])) {
        pthread_mutex_lock(&context->lock);
        if (!context->lanes[lane])
            context->lanes[lane] = pgs_context_new_stream(error);
        pthread_mutex_unlock(&context->lock);
    }
    return context->lanes[lane];
}

CUevent pgs_event_record(struct pgs_context *context, CUstream stream, struct pgs_error *error)
{
    pthread_mutex_lock(&context->lock);
    CUevent event = context->spares ? context->spare_events[--context->spares] : NULL;
    pthread_mutex_unlock(&context->lock);
    if (!event && !PGS_CUDA(error, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING))
        return NULL;
    if (PGS_CUDA(error, cuEventRecord, event, stream))
        return event;
    pgs_event_recycle(context, event);
    return NULL;
}

bool pgs_event_poll(const struct pgs_context *context, CUevent event, bool *reached,
                    struct pgs_error *error)
{
    *reached = false;
    if (!pgs_context_enter(context, error))
        return false;
    CUresult result = pgs_driver.cuEventQuery(event);
    *reached = result == CUDA_SUCCESS;
    return pgs_context_leave(error) &&
           (result == CUDA_ERROR_NOT_READY || pgs_driver_ok(result, "cuEventQuery", error));
}

static bool make_room_for_spare(struct pgs_context *context)
{
    if (context->spares < context->spare_capacity)
        return true;
    size_t capacity = pgs_max(64, 2 * context->spare_capacity);
    CUevent *events = realloc(context->spare_events, capacity * sizeof(CUevent));
    if (!events)
        return false;
    context->spare_events = events;
    context->spare_capacity = capacity;
    return true;
}

void pgs_event_recycle(struct pgs_context *context, CUevent event)
{
    pthread_mutex_lock(&context->lock);
    if (make_room_for_spare(context))
        context->spare_events[context->spares++] = event;
    else
        pgs_driver.cuEventDestroy(event);
    pthread_mutex_unlock(&context->lock);
}

static void destroy_streams_and_events(struct pgs_context *context)
{
    if (!pgs_context_is_alive(context) || !pgs_context_enter(context, NULL))
        return;
    for (int lane = 0; lane < PGS_LANES; lane++)
        if (context->lanes[lane])
            pgs_driver.cuStreamDestroy(context->lanes[lane]);
    for (size_t i = 0; i < context->spares; i++)
        pgs_driver.cuEventDestroy(context->spare_events[i]);
    pgs_context_leave(NULL);
}

void pgs_contexts_release(void)
{
    for (struct pgs_context *context = atomic_exchange(&contexts, NULL); context;) {
        struct pgs_context *next = context->next;
        destroy_streams_and_events(context);
        pthread_mutex_destroy(&context->lock);
        free(context->spare_events);
        free(context);
        context = next;
    }
    while (primaries) {
        struct retained *next = primaries->next;
        pgs_driver.cuDevicePrimaryCtxRelease(primaries->device);
        free(primaries);
        primaries = next;
    }
}
