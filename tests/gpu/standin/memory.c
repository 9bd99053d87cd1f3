/* The driver's memory. A device address is mapped without access, and its bytes lie elsewhere. */
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/gpu/standin/inside.h"

struct region {
    uintptr_t start;
    size_t bytes;
    struct standin_place place;
    CUcontext context; /* NULL for memory from a pool */
    bool mapped_here;
    unsigned flags;
    struct region *next;
};

static struct region *regions;

static struct region *overlapping(uintptr_t address, size_t bytes)
{
    struct region *region = regions;
    while (region && (address >= region->start + region->bytes || address + bytes <= region->start))
        region = region->next;
    return region;
}

struct standin_place standin_find(uintptr_t address, size_t bytes)
{
    const struct region *region = overlapping(address, bytes);
    if (!region)
        return (struct standin_place){STANDIN_PAGEABLE, -1, false, (char *)address};
    struct standin_place place = region->place;
    bool inside = address >= region->start && address + bytes <= region->start + region->bytes;
    place.data = inside ? place.data + (address - region->start) : NULL;
    if (place.kind == STANDIN_PINNED && !(region->flags & CU_MEMHOSTREGISTER_PORTABLE) &&
        region->context != standin_current())
        place.kind = STANDIN_PAGEABLE;
    return place;
}

static struct region *add(enum standin_kind kind, void *start, void *data, size_t bytes)
{
    struct region *region = standin_allocate(sizeof *region);
    CUcontext context = standin_current();
    *region = (struct region){
        (uintptr_t)start, bytes, {kind, context->device, false, data}, context, .next = regions};
    if (kind == STANDIN_PINNED) {
        standin_totals.pinnings++;
        standin_totals.pinned += bytes;
        if (standin_totals.pinned > standin_totals.most_pinned)
            standin_totals.most_pinned = standin_totals.pinned;
    }
    return regions = region;
}

static CUresult allocate(enum standin_kind kind, CUdeviceptr *address, size_t bytes)
{
    REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    void *start = kind == STANDIN_DEVICE ? mmap(NULL, bytes, PROT_NONE, flags, -1, 0) : data;
    REQUIRE(data != MAP_FAILED && start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    add(kind, start, data, bytes)->mapped_here = true;
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

static void drop(struct region **link)
{
    struct region *region = *link;
    if (standin_is_busy(region->place.data, region->bytes))
        standin_misuse("memory is released while a copy of it is in flight");
    if (region->place.kind == STANDIN_PINNED)
        standin_totals.pinned -= region->bytes;
    if (region->mapped_here)
        munmap(region->place.data, region->bytes);
    if (region->place.kind == STANDIN_DEVICE)
        munmap((void *)region->start, region->bytes);
    *link = region->next;
    free(region);
}

static CUresult release(uintptr_t start, bool mapped_here)
{
    struct region **link = &regions;
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    REQUIRE(*link && (*link)->mapped_here == mapped_here, CUDA_ERROR_INVALID_VALUE);
    drop(link);
    return CUDA_SUCCESS;
}

void standin_drop_memory(CUcontext context)
{
    for (struct region **link = &regions; *link;)
        if ((*link)->context == context)
            drop(link);
        else
            link = &(*link)->next;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    ENTER_UNSAFE;
    return allocate(STANDIN_DEVICE, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    ENTER_CONTEXT;
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL, CUDA_ERROR_INVALID_VALUE);
    return allocate(STANDIN_MANAGED, address, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    (void)stream;
    ENTER_CONTEXT;
    CUresult result = allocate(STANDIN_DEVICE, address, bytes);
    if (result == CUDA_SUCCESS)
        regions->context = NULL;
    return result;
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER_UNSAFE;
    standin_wait_for_held_streams();
    return release(address, true);
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    ENTER_CONTEXT;
    CUdeviceptr address = 0;
    CUresult result = allocate(STANDIN_PINNED, &address, bytes);
    if (result == CUDA_SUCCESS)
        regions->flags = flags;
    *memory = (void *)(uintptr_t)address;
    return result;
}

CUresult cuMemFreeHost(void *memory)
{
    ENTER_CONTEXT;
    return release((uintptr_t)memory, true);
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags)
{
    ENTER_UNSAFE;
    REQUIRE(memory && bytes > 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!overlapping((uintptr_t)memory, bytes), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    add(STANDIN_PINNED, memory, memory, bytes)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *memory)
{
    ENTER_CONTEXT;
    standin_wait_for_held_streams();
    return release((uintptr_t)memory, false);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags)
{
    ENTER_CONTEXT;
    const struct region *region = overlapping((uintptr_t)memory, 1);
    REQUIRE(flags == 0 && region && (region->flags & CU_MEMHOSTREGISTER_DEVICEMAP),
            CUDA_ERROR_INVALID_VALUE);
    *address = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

static CUresult answer(const struct region *region, CUpointer_attribute attribute, void *value)
{
    enum standin_kind kind = region->place.kind;
    if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)value = kind == STANDIN_PAGEABLE ? 0
                             : kind == STANDIN_PINNED ? CU_MEMORYTYPE_HOST
                                                      : CU_MEMORYTYPE_DEVICE;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
        *(unsigned *)value = kind == STANDIN_MANAGED;
    else if (attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        *(unsigned *)value = region->place.synchronous;
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
        *(CUcontext *)value = region->context;
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)value = region->place.device;
    else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)value = region->start;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER;
    static const struct region unknown = {.place.device = CU_DEVICE_INVALID};
    const struct region *region = overlapping(address, 1);
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = answer(region ? region : &unknown, attributes[i], values[i]);
    return result;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER_CONTEXT;
    struct region *region = overlapping(address, 1);
    REQUIRE(region && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(region->context, CUDA_ERROR_NOT_SUPPORTED);
    region->place.synchronous = *(const unsigned *)value;
    standin_finish_memops(region->place.data, region->bytes);
    return CUDA_SUCCESS;
}
