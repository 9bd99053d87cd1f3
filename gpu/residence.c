#include "gpu/residence.h"

#include <sched.h>

#include "gpu/context.h"

#define PATIENCE (10 * PGS_MILLISECOND)

atomic_int pgs_followed_collectives;

/* Without displacements the blocks follow one another, and can be taken as one. */
static struct pgs_buffer merged(const struct pgs_buffer *buffer)
{
    struct pgs_buffer whole = *buffer;
    if (buffer->blocks == 0 || buffer->displs.values)
        return whole;
    whole.blocks = 1;
    whole.counts.values = NULL;
    whole.count = 0;
    for (int block = 0; block < buffer->blocks; block++)
        whole.count += pgs_block_count(buffer, block);
    return whole;
}

void pgs_span_add(struct pgs_span *span, const struct pgs_buffer *buffer)
{
    struct pgs_buffer whole = merged(buffer);
    for (int block = 0; block < whole.blocks; block++) {
        if (pgs_block_bytes(&whole, block) == 0)
            continue;
        ptrdiff_t low = 0;
        ptrdiff_t high = 0;
        const struct pgs_buffer single = pgs_block_as_buffer(&whole, block);
        pgs_type_span(&single.type, single.count, &low, &high);
        uintptr_t start = (uintptr_t)single.base;
        span->low = span->high ? pgs_min(span->low, start + low) : start + low;
        span->high = pgs_max(span->high, start + high);
    }
}

void pgs_buffer_walk(const struct pgs_buffer *buffer, size_t bytes, pgs_run_visitor *visit,
                     void *context)
{
    struct pgs_buffer whole = bytes == SIZE_MAX ? merged(buffer) : *buffer;
    for (int block = 0; block < whole.blocks; block++) {
        size_t wanted = pgs_min(bytes, pgs_block_bytes(&whole, block));
        if (wanted > 0)
            pgs_type_walk(pgs_block_type(&whole, block), pgs_block_start(&whole, block), 0, wanted,
                          visit, context);
    }
}

/* The answers of a driver that the program has not started, or cannot: no device memory exists. */
static bool means_no_device(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return true;
    default:
        return false;
    }
}

/* The default stream may be behind a collective in stream order, and that behind a peer which waits
 * for this very call. So while a stream follows one, the wait is short, and left to a later call if
 * that was not enough. */
static bool drain_default_stream(struct pgs_context *context, bool *drained,
                                 struct pgs_error *error)
{
    CUevent event = pgs_event_record(context, CU_STREAM_LEGACY, error);
    if (!event)
        return false;
    const int64_t deadline = pgs_now() + PATIENCE;
    bool ok;
    while ((ok = pgs_event_poll(context, event, drained, error)) && !*drained &&
           (pgs_now() < deadline || pgs_followed_collectives == 0))
        sched_yield();
    pgs_event_recycle(context, event);
    return ok;
}

/* Memory from a pool or from the virtual memory API cannot have the attribute, so its context takes
 * the flag. Unlike the attribute, that does not wait for the calls that have already returned. */
static bool synchronize_context(struct pgs_context *context, bool ordered, struct pgs_error *error)
{
    CUstreamCaptureStatus status;
    if (pgs_driver.cuStreamIsCapturing(CU_STREAM_LEGACY, &status) ==
        CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return true; /* the wait would spoil a capture, so it is left to a later call */
    unsigned flags = 0;
    bool lasting = pgs_driver.cuCtxSetFlags && PGS_CUDA(NULL, cuCtxGetFlags, &flags) &&
                   (flags & CU_CTX_SYNC_MEMOPS ||
                    PGS_CUDA(NULL, cuCtxSetFlags, (flags & ~CU_CTX_MAP_HOST) | CU_CTX_SYNC_MEMOPS));
    context->flagged = lasting;
    bool drained = false;
    if (!ordered && !drain_default_stream(context, &drained, error))
        return false;
    if (drained)
        context->synchronous = lasting;
    return true;
}

static bool synchronize_memops(CUdeviceptr address, struct pgs_context *context, bool ordered,
                               struct pgs_error *error)
{
    const unsigned yes = 1;
    if (!pgs_context_enter(context, error))
        return false;
    bool ok =
        PGS_CUDA(NULL, cuPointerSetAttribute, &yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address) ||
        synchronize_context(context, ordered, error);
    return pgs_context_leave(error) && ok;
}

struct search {
    struct pgs_residence *residence;
    struct pgs_error *error;
    bool for_use, ordered, ok;
    CUdeviceptr allocation; /* that holds the last address; 0 if that is not a device's */
};

static bool locate(struct search *search, uintptr_t address)
{
    struct pgs_error *error = search->error;
    unsigned type = 0;
    unsigned managed = 0;
    unsigned synchronous = 0;
    CUcontext owner = NULL;
    int device = 0;
    CUdeviceptr allocation = 0;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,    CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    void *answers[] = {&type, &managed, &synchronous, &owner, &device, &allocation};
    search->allocation = 0;
    CUresult result =
        pgs_driver.cuPointerGetAttributes(PGS_COUNT_OF(asked), asked, answers, address);
    if (result != CUDA_SUCCESS)
        return means_no_device(result) || pgs_driver_ok(result, "cuPointerGetAttributes", error);
    if (type != CU_MEMORYTYPE_DEVICE && !managed)
        return true;
    search->allocation = allocation;
    struct pgs_context *context =
        owner ? pgs_context_of(owner, error) : pgs_context_primary(device, error);
    if (!context)
        return false;
    if (!search->residence->context || search->residence->managed)
        *search->residence = (struct pgs_residence){context, managed};
    return !search->for_use || synchronous || context->synchronous ||
           (search->ordered && context->flagged) ||
           synchronize_memops(address, context, search->ordered, error);
}

static void look_at(struct search *search, uintptr_t address)
{
    search->ok = search->ok && locate(search, address);
}

/* Separate allocations often lie at equal distances, and are then the rows of one run. */
static void look_at_run(const struct pgs_run *run, void *context)
{
    struct search *search = context;
    look_at(search, (uintptr_t)run->start + (run->rows - 1) * (uintptr_t)run->pitch);
    for (size_t row = 0; row + 1 < run->rows && (row == 0 || search->residence->context); row++)
        look_at(search, (uintptr_t)run->start + row * (uintptr_t)run->pitch);
}

static void look_at_buffer(struct search *search, const struct pgs_buffer *buffer)
{
    struct pgs_span span = {0};
    pgs_span_add(&span, buffer);
    if (span.high == 0)
        return;
    look_at(search, span.low);
    const CUdeviceptr first = search->allocation;
    /* Only MPI_BOTTOM is meant for joining separate allocations, but displacements can do it. */
    if (buffer->base && (buffer->type.layout || buffer->displs.values))
        look_at(search, span.high - 1);
    if (!buffer->base || search->allocation != first)
        pgs_buffer_walk(buffer, SIZE_MAX, look_at_run, search);
}

static bool find(const struct pgs_buffer *buffer, struct search search)
{
    *search.residence = (struct pgs_residence){0};
    if (buffer->blocks == 0 || !pgs_buffer_is_typed(buffer)) {
        look_at_buffer(&search, buffer);
        return search.ok;
    }
    for (int block = 0; block < buffer->blocks; block++) {
        const struct pgs_buffer single = pgs_block_as_buffer(buffer, block);
        look_at_buffer(&search, &single);
    }
    return search.ok;
}

bool pgs_residence_of(const struct pgs_buffer *buffer, struct pgs_residence *residence,
                      struct pgs_error *error)
{
    return find(buffer, (struct search){residence, error, .ok = true});
}

bool pgs_residence_for_use(const struct pgs_buffer *buffer, bool ordered,
                           struct pgs_residence *residence, struct pgs_error *error)
{
    return find(buffer,
                (struct search){residence, error, .for_use = true, .ordered = ordered, .ok = true});
}
