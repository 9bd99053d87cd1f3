/* The layout of what a DLPack capsule points to (major version 1), as far as a reader needs it. */
#ifndef PGS_PYTHON_NATIVE_DLPACK_H
#define PGS_PYTHON_NATIVE_DLPACK_H

#include <stdint.h>

enum dlpack_device {
    DLPACK_CPU = 1,
    DLPACK_CUDA = 2,
    DLPACK_CUDA_HOST = 3,
    DLPACK_CUDA_MANAGED = 13
};

enum dlpack_code {
    DLPACK_INT,
    DLPACK_UINT,
    DLPACK_FLOAT,
    DLPACK_HANDLE,
    DLPACK_BFLOAT,
    DLPACK_COMPLEX,
    DLPACK_BOOL
};

/* A capsule named "dltensor" points to this. */
struct dlpack_tensor {
    char *data;
    int32_t device, device_index;
    int32_t dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL means row-major */
    uint64_t byte_offset;
};

#define DLPACK_READ_ONLY 1
#define DLPACK_COPIED 2

/* A capsule named "dltensor_versioned" points to this. */
struct dlpack_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dlpack_versioned *self);
    uint64_t flags;
    struct dlpack_tensor tensor;
};

#endif
