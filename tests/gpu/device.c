#include "tests/gpu/device.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/support/suite.h"

static void *driver(void)
{
    static void *_Atomic library;
    if (!library)
        library = dlopen(PGS_DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    return library;
}

void *device_symbol(const char *name)
{
    void *symbol = dlsym(driver(), name);
    ck_assert_msg(symbol, "the driver lacks %s", name);
    return symbol;
}

void device_check(CUresult result, const char *function)
{
    ck_assert_msg(result == CUDA_SUCCESS, "%s failed with %d", function, (int)result);
}

int device_count(void)
{
    int count = 0;
    DRIVER_OK(cuInit, 0);
    DRIVER_OK(cuDeviceGetCount, &count);
    ck_assert(count > 0);
    return count;
}

void device_use(int ordinal)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    int count = device_count();
    DRIVER_OK(cuDeviceGet, &device, ordinal % count);
    DRIVER_OK(cuDevicePrimaryCtxRetain, &context, device);
    DRIVER_OK(cuCtxSetCurrent, context);
}

CUcontext device_new_context(int ordinal)
{
    CUcontext context = NULL;
    const CUdevice device = ordinal % device_count();
#if CUDA_VERSION >= 13000
    DRIVER_OK(cuCtxCreate, &context, NULL, 0, device);
#else
    DRIVER_OK(cuCtxCreate, &context, 0, device);
#endif
    return context;
}

void *device_alloc(enum device_kind kind, size_t bytes)
{
    bytes = pgs_max(bytes, 1);
    void *pinned = NULL;
    CUdeviceptr address = 0;
    switch (kind) {
    case ON_HOST:
        return test_alloc(bytes);
    case IN_PINNED:
        DRIVER_OK(cuMemHostAlloc, &pinned, bytes, CU_MEMHOSTALLOC_PORTABLE);
        return pinned;
    case ON_DEVICE:
        DRIVER_OK(cuMemAlloc, &address, bytes);
        break;
    case IN_MANAGED:
        DRIVER_OK(cuMemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
        break;
    case IN_POOL:
        DRIVER_OK(cuMemAllocAsync, &address, bytes, NULL);
        DRIVER_OK(cuStreamSynchronize, NULL);
        break;
    }
    return (void *)(uintptr_t)address;
}

void device_free(enum device_kind kind, void *memory)
{
    if (kind == ON_HOST)
        free(memory);
    else if (kind == IN_PINNED)
        DRIVER_OK(cuMemFreeHost, memory);
    else
        DRIVER_OK(cuMemFree, (uintptr_t)memory);
}

void device_copy(void *to, const void *from, size_t bytes)
{
    CUstream stream = NULL;
    DRIVER_OK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    DRIVER_OK(cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream);
    DRIVER_OK(cuStreamSynchronize, stream);
    DRIVER_OK(cuStreamDestroy, stream);
}

bool device_is_standin(void)
{
    return dlsym(driver(), "standin_read_log") != NULL;
}

struct standin_log device_log(void)
{
    struct standin_log log;
    DRIVER(standin_read_log)(&log);
    return log;
}

void device_fail(const char *function, size_t nth)
{
    DRIVER(standin_fail)(function, nth);
}

const char *device_failed(void)
{
    return DRIVER(standin_failed)();
}
