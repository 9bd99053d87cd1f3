#include "gpu/residence.h"

#include "gpu/context.h"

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
        pgs_type_span(&whole.type, pgs_block_count(&whole, block), &low, &high);
        uintptr_t start = (uintptr_t)pgs_block_start(&whole, block);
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
            pgs_type_walk(&whole.type, pgs_block_start(&whole, block), 0, wanted, visit, context);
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

/* cudaMemcpy to a device and cudaMemset may return before the data is there. Programs written for
 * other CUDA-aware MPIs count on this attribute, which makes those calls finish first. */
static void make_memops_synchronous(CUdeviceptr address, const struct pgs_context *context)
{
    const unsigned yes = 1;
    if (!pgs_context_enter(context, NULL))
        return;
    pgs_driver.cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address);
    pgs_context_leave(NULL);
}

/* Leaves `residence` as it is for a host address. */
static bool locate(uintptr_t address, struct pgs_residence *residence, struct pgs_error *error)
{
    unsigned type = 0;
    unsigned managed = 0;
    unsigned synchronous = 0;
    CUcontext owner = NULL;
    int device = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_CONTEXT,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, &synchronous, &owner, &device};
    CUresult result =
        pgs_driver.cuPointerGetAttributes(PGS_COUNT_OF(asked), asked, answers, address);
    if (result != CUDA_SUCCESS)
        return means_no_device(result) || pgs_driver_ok(result, "cuPointerGetAttributes", error);
    if (type != CU_MEMORYTYPE_DEVICE && !managed)
        return true;
    residence->managed = managed;
    residence->context = owner ? pgs_context_of(owner, error) : pgs_context_primary(device, error);
    if (residence->context && owner && !synchronous)
        make_memops_synchronous(address, residence->context);
    return residence->context != NULL;
}

struct search {
    struct pgs_residence *residence;
    struct pgs_error *error;
    bool ok;
};

static void look_at(struct search *search, uintptr_t address)
{
    if (search->ok && !search->residence->context)
        search->ok = locate(address, search->residence, search->error);
}

static void look_at_run(const struct pgs_run *run, void *search)
{
    look_at(search, (uintptr_t)run->start);
    if (run->rows > 1)
        look_at(search, (uintptr_t)run->start + (run->rows - 1) * (uintptr_t)run->pitch);
}

bool pgs_residence_of(const struct pgs_buffer *buffer, struct pgs_residence *residence,
                      struct pgs_error *error)
{
    *residence = (struct pgs_residence){0};
    struct search search = {residence, error, true};
    struct pgs_span span = {0};
    pgs_span_add(&span, buffer);
    if (span.high == 0)
        return true;
    look_at(&search, span.low);
    /* Only MPI_BOTTOM is meant for joining separate allocations, but displacements can do it. */
    if (!buffer->base && !residence->context)
        pgs_buffer_walk(buffer, SIZE_MAX, look_at_run, &search);
    else if (buffer->type.layout || buffer->displs.values)
        look_at(&search, span.high - 1);
    return search.ok;
}
