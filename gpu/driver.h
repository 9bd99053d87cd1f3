/* The CUDA driver that the program loaded. pgshim neither links nor initialises it. */
#ifndef PGS_GPU_DRIVER_H
#define PGS_GPU_DRIVER_H

#include <cuda.h>

#include "core/error.h"

#define PGS_DRIVER_LIBRARY "libcuda.so.1"

#if CUDA_VERSION < 12010
#define CU_CTX_SYNC_MEMOPS 0x80
CUresult cuCtxSetFlags(unsigned flags);
#endif

/* cuda.h turns each name into the versioned symbol that matches its declaration. */
#define PGS_DRIVER_FUNCTIONS(X)          \
    X(cuGetErrorName)                    \
    X(cuDeviceGetAttribute)              \
    X(cuDeviceGetUuid)                   \
    X(cuDevicePrimaryCtxGetState)        \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxRelease)         \
    X(cuCtxGetCurrent)                   \
    X(cuCtxGetDevice)                    \
    X(cuCtxGetFlags)                     \
    X(cuCtxGetId)                        \
    X(cuCtxGetStreamPriorityRange)       \
    X(cuCtxPushCurrent)                  \
    X(cuCtxPopCurrent)                   \
    X(cuPointerGetAttributes)            \
    X(cuPointerSetAttribute)             \
    X(cuMemHostRegister)                 \
    X(cuMemHostUnregister)               \
    X(cuMemcpyAsync)                     \
    X(cuMemcpy2DAsync)                   \
    X(cuStreamCreateWithPriority)        \
    X(cuStreamDestroy)                   \
    X(cuStreamGetCtx)                    \
    X(cuStreamSynchronize)               \
    X(cuStreamIsCapturing)               \
    X(cuStreamWaitEvent)                 \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuEventCreate)                     \
    X(cuEventDestroy)                    \
    X(cuEventRecord)                     \
    X(cuEventQuery)

#define PGS_FUNCTION_POINTER(name)                                \
    __typeof__(&name) name; /* NOLINT(bugprone-macro-parentheses) \
                             */
#define PGS_SYMBOL_NAME(name) PGS_QUOTE(name)
#define PGS_QUOTE(name) #name

struct pgs_driver {
    PGS_DRIVER_FUNCTIONS(PGS_FUNCTION_POINTER)
    CUresult (*cuCtxSetFlags)(unsigned flags); /* NULL before CUDA 12.1 */
};

/* Valid once pgs_gpu_possible(). */
extern struct pgs_driver pgs_driver;

/* Fills pgs_driver from an open library. Returns NULL, or the name of a symbol that it lacks. */
const char *pgs_driver_bind(void *library);

/* True for CUDA_SUCCESS; otherwise records PGS_ERR_DEVICE, unless `error` is NULL. */
bool pgs_driver_ok(CUresult result, const char *function, struct pgs_error *error);

/* Calls the driver and checks the result: PGS_CUDA(error, cuEventRecord, event, stream). */
#define PGS_CUDA(error, function, ...) \
    pgs_driver_ok(pgs_driver.function(__VA_ARGS__), #function, error)

#endif
