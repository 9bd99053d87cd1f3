/* Vectors of PGS_VECTOR bytes, in the extension that GCC and Clang share. */
#ifndef PGS_ALGOS_KERNELS_VECTOR_H
#define PGS_ALGOS_KERNELS_VECTOR_H

#include <string.h>

#include "core/base.h"

#ifndef PGS_VECTOR
#define PGS_VECTOR 16
#endif

#if PGS_VECTOR > 16
#include <immintrin.h>
#endif

#define VECTOR_OF(lane, name) typedef lane name __attribute__((vector_size(PGS_VECTOR)))
VECTOR_OF(int8_t, i8);
VECTOR_OF(int16_t, i16);
VECTOR_OF(int32_t, i32);
VECTOR_OF(int64_t, i64);
VECTOR_OF(uint8_t, u8);
VECTOR_OF(uint16_t, u16);
VECTOR_OF(uint32_t, u32);
VECTOR_OF(uint64_t, u64);
VECTOR_OF(float, f32);
VECTOR_OF(double, f64);

/* Plain bits: functions pass these, and cast them to the lanes that they mean. */
VECTOR_OF(long long, vec);

/* Each lane of `yes` where a comparison gave true, and of `no` elsewhere. */
#define CHOOSE(condition, yes, no) \
    (((vec)(condition) & (vec)(yes)) | (~(vec)(condition) & (vec)(no)))

/* The first `bytes` of a vector, a constant; the other lanes are zero. */
static inline vec load_bytes(const char *from, size_t bytes)
{
    if (bytes <= sizeof(long long)) {
        long long low = 0;
        memcpy(&low, from, bytes);
        return (vec){low};
    }
    vec value = {0};
    memcpy(&value, from, bytes);
    return value;
}

static inline void store_bytes(char *to, vec value, size_t bytes)
{
    long long low = value[0];
    if (bytes <= sizeof low)
        memcpy(to, &low, bytes);
    else
        memcpy(to, &value, bytes);
}

#endif
