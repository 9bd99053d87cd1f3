/* The driver's devices and contexts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/standin/inside.h"

bool standin_initialised;

/* The primary contexts, then those that the program creates. */
static struct CUctx_st contexts[4 * STANDIN_DEVICES];
static size_t contexts_used = STANDIN_DEVICES;
static unsigned long long last_id;

static _Thread_local CUcontext stack[16];
static _Thread_local size_t stacked;

#define REQUIRE_DEVICE(device) \
    REQUIRE((device) >= 0 && (device) < STANDIN_DEVICES, CUDA_ERROR_INVALID_DEVICE)

CUcontext standin_current(void)
{
    return stacked > 0 && stack[stacked - 1]->id ? stack[stacked - 1] : NULL;
}

static void create(CUcontext context, CUdevice device)
{
    context->device = device;
    context->id = ++last_id;
    context->flags = 0;
    standin_totals.contexts++;
}

static void destroy(CUcontext context)
{
    if (!context->id)
        return;
    standin_drop_streams(context);
    standin_drop_memory(context);
    context->id = 0;
    standin_totals.contexts--;
}

static void check_not_destroyed(CUcontext context)
{
    if (context >= contexts + STANDIN_DEVICES && !context->id)
        standin_misuse("a destroyed context is used");
}

CUresult cuInit(unsigned flags)
{
    LOCKED;
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    standin_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    switch (error) {
#define NAME(code)     \
    case code:         \
        *name = #code; \
        return CUDA_SUCCESS;
        NAME(CUDA_SUCCESS)
        NAME(CUDA_ERROR_INVALID_VALUE)
        NAME(CUDA_ERROR_NOT_INITIALIZED)
        NAME(CUDA_ERROR_INVALID_CONTEXT)
        NAME(CUDA_ERROR_INVALID_HANDLE)
        NAME(CUDA_ERROR_UNKNOWN)
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER;
    *count = getenv("STANDIN_ONE_DEVICE") ? 1 : STANDIN_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER;
    REQUIRE_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    snprintf(name, (size_t)capacity, "pgshim stand-in");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    memset(uuid, 0xa5, sizeof *uuid);
    uuid->bytes[15] = (char)device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ||
                attribute == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID ||
                attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
            CUDA_ERROR_INVALID_VALUE);
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? 0x10 * (device + 1) : 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    *context = &contexts[device];
    if (!contexts[device].id)
        create(*context, device);
    contexts[device].retains++;
    standin_totals.retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE(contexts[device].retains > 0, CUDA_ERROR_INVALID_CONTEXT);
    standin_totals.retains--;
    if (--contexts[device].retains == 0)
        destroy(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER;
    REQUIRE_DEVICE(device);
    destroy(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER;
    REQUIRE_DEVICE(device);
    *flags = 0;
    *active = contexts[device].id != 0;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
    check_not_destroyed(context);
    if (stacked == sizeof stack / sizeof *stack)
        standin_misuse("contexts are pushed and not popped");
    stack[stacked++] = context;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters __attribute__((unused)),
                     unsigned flags, CUdevice device)
#else
CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
#endif
{
    ENTER;
    REQUIRE_DEVICE(device);
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(contexts_used < sizeof contexts / sizeof *contexts, CUDA_ERROR_OUT_OF_MEMORY);
    *context = &contexts[contexts_used++];
    create(*context, device);
    return push(*context);
}

CUresult cuCtxDestroy(CUcontext context)
{
    ENTER;
    REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
    check_not_destroyed(context);
    if (context == standin_current())
        stacked--;
    destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    ENTER;
    return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    LOCKED;
    REQUIRE(stacked > 0, CUDA_ERROR_INVALID_CONTEXT);
    stacked--;
    if (context)
        *context = stack[stacked];
    /* Like the real one, it has popped when it reports an error of earlier work. */
    return standin_must_fail(__func__) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER;
    if (stacked > 0)
        stacked--;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER;
    *context = stacked > 0 ? stack[stacked - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER_CONTEXT;
    *device = standin_current()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER_CONTEXT;
    *flags = standin_current()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags)
{
    ENTER_CONTEXT;
    standin_current()->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER;
    if (!context)
        context = standin_current();
    REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
    check_not_destroyed(context);
    REQUIRE(context->id, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest)
{
    ENTER_CONTEXT;
    *lowest = 0;
    *highest = -5;
    return CUDA_SUCCESS;
}
