/* The layout of what a DLPack capsule points to (major version 1), as far as a reader needs it. */
#ifndef PGS_PYTHON_NATIVE_DLPACK_H
#define PGS_PYTHON_NATIVE_DLPACK_H

#include <stdbool.h>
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

#define DLPACK_PLAIN "dltensor"

/* A capsule of that name points to this. */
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

static inline bool dlpack_is_contiguous(const struct dlpack_tensor *tensor)
{
    bool contiguous = true;
    int64_t count = 1;
    for (int i = tensor->dimensions - 1; i >= 0; i--) {
        contiguous &= !tensor->strides || tensor->shape[i] == 1 || tensor->strides[i] == count;
        count *= tensor->shape[i];
    }
    return contiguous || count == 0;
}

#define DLPACK_READ_ONLY 1
#define DLPACK_COPIED 2

#define DLPACK_VERSIONED "dltensor_versioned"

/* A capsule of that name points to this. */
struct dlpack_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dlpack_versioned *self);
    uint64_t flags;
    struct dlpack_tensor tensor;
};

/* The capsule __dlpack_c_exchange_api__ of an array's type points to this. */
struct dlpack_exchange {
    uint32_t major, minor;
    const struct dlpack_exchange *older;
    void (*allocate)(void), (*export)(void), (*import)(void);
    /* Takes no reference to the array. Anything but 0 means that an exception is set. */
    int (*describe)(void *array, struct dlpack_tensor *description);
};

#endif
