/* How elements get from memory into the lanes of a vector and back. The half types widen to float,
 * so a vector holds PGS_VECTOR / 2 bytes of them. Only 16-byte vectors are ever moved in part. */
#ifndef PGS_ALGOS_KERNELS_FORMATS_H
#define PGS_ALGOS_KERNELS_FORMATS_H

#include "algos/kernels/vector.h"

struct format {
    size_t step; /* bytes of memory in one vector */
    vec (*load)(const char *from, size_t bytes);
    void (*store)(char *to, vec value, size_t bytes);
    /* Where a step fills two vectors: what loads the second, and what makes one of both. */
    vec (*load_second)(const char *from, size_t bytes);
    vec (*merge)(vec first, vec second);
};

#define PLAIN ((struct format){PGS_VECTOR, load_bytes, store_bytes, NULL, NULL})
#define F16 ((struct format){PGS_VECTOR / 2, load_f16, store_f16, NULL, NULL})
#define BF16 ((struct format){PGS_VECTOR / 2, load_bf16, store_bf16, NULL, NULL})
#define BF16_IN_PAIRS \
    ((struct format){PGS_VECTOR, load_low_bf16, store_bytes, load_high_bf16, merge_bf16})

#define FLOAT_INFINITY 0x7f800000
#define FLOAT_MAGNITUDE 0x7fffffff
#define FLOAT_QUIET 0x00400000

#if PGS_VECTOR == 64
typedef __m256i halves;
#define HALVES_EXTEND _mm512_cvtepu16_epi32
#define HALVES_TRUNCATE _mm512_cvtepi32_epi16
#define F16_WIDEN _mm512_cvtph_ps
#define F16_NARROW _mm512_cvtps_ph
#elif PGS_VECTOR == 32
typedef __m128i halves;
#define HALVES_EXTEND _mm256_cvtepu16_epi32
#define HALVES_TRUNCATE(v) \
    _mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1))
#define F16_WIDEN _mm256_cvtph_ps
#define F16_NARROW _mm256_cvtps_ph
#else
typedef uint16_t halves __attribute__((vector_size(8)));
#define HALVES_EXTEND(v) __builtin_convertvector(v, u32)
#define HALVES_TRUNCATE(v) __builtin_convertvector((u32)(v), halves)
#define F16_WIDEN(v) f16_widen((i32)HALVES_EXTEND(v))
#define F16_NARROW(v, rounding) HALVES_TRUNCATE(f16_narrow((i32)(v)))

/* These two give the bits of the F16C instructions: a NaN keeps its payload and turns quiet. */
#define F16_INFINITY 0x7c00
#define F16_SMALLEST_NORMAL 0x0400
#define F16_REBIAS ((127 - 15) << 23)

PGS_INLINE vec f16_widen(i32 half)
{
    i32 magnitude = half & 0x7fff;
    f32 subnormal = __builtin_convertvector(magnitude, f32) * 0x1p-24F;
    i32 normal = (magnitude << 13) + F16_REBIAS;
    normal |= (magnitude >= F16_INFINITY) & FLOAT_INFINITY;
    normal |= (magnitude > F16_INFINITY) & FLOAT_QUIET;
    vec sign = (vec)((u32)(half & 0x8000) << 16);
    return sign | CHOOSE(magnitude < F16_SMALLEST_NORMAL, subnormal, normal);
}

PGS_INLINE vec f16_narrow(i32 bits)
{
    i32 magnitude = bits & FLOAT_MAGNITUDE;
    i32 tiny = magnitude < F16_REBIAS + (F16_SMALLEST_NORMAL << 13);
    /* Beside 0.5 a float's last bit is worth 2^-24, so the addition does the rounding. */
    i32 subnormal = (i32)((f32)(magnitude & tiny) + 0.5F) & 0x7fff;
    i32 normal = (i32)((u32)magnitude - F16_REBIAS + 0xfff + (u32)((magnitude >> 13) & 1)) >> 13;
    i32 payload = (magnitude > FLOAT_INFINITY) & ((magnitude | FLOAT_QUIET) >> 13) & 0x3ff;
    vec large = CHOOSE(normal < F16_INFINITY, normal, payload | F16_INFINITY);
    return (vec)((bits >> 16) & 0x8000) | CHOOSE(tiny, subnormal, large);
}
#endif

static inline halves load_halves(const char *from, size_t bytes)
{
    halves value = {0};
    memcpy(&value, from, bytes);
    return value;
}

static inline vec load_f16(const char *from, size_t bytes)
{
    return (vec)F16_WIDEN(load_halves(from, bytes));
}

static inline void store_f16(char *to, vec value, size_t bytes)
{
    halves narrow = F16_NARROW((f32)value, _MM_FROUND_TO_NEAREST_INT);
    memcpy(to, &narrow, bytes);
}

static inline vec load_bf16(const char *from, size_t bytes)
{
    return (vec)((u32)HALVES_EXTEND(load_halves(from, bytes)) << 16);
}

/* Rounds to the nearest, ties to even; a NaN is only cut, or it could round into infinity. */
static inline void store_bf16(char *to, vec value, size_t bytes)
{
    u32 bits = (u32)value;
    i32 is_nan = (i32)(bits & FLOAT_MAGNITUDE) > FLOAT_INFINITY;
    vec rounded = CHOOSE(is_nan, bits | FLOAT_QUIET, bits + 0x7fff + ((bits >> 16) & 1));
    halves narrow = HALVES_TRUNCATE((vec)((u32)rounded >> 16));
    memcpy(to, &narrow, bytes);
}

/* Arithmetic does not care which lane an element is in, so a bfloat16 can stay in the 32 bits that
 * it shares with its neighbour. That takes no shuffle. */
static inline vec load_low_bf16(const char *from, size_t bytes)
{
    return (vec)((u32)load_bytes(from, bytes) << 16);
}

static inline vec load_high_bf16(const char *from, size_t bytes)
{
    return (vec)((u32)load_bytes(from, bytes) & 0xffff0000);
}

/* Rounds both to the nearest, ties to even. Only for results of arithmetic on bfloat16, where a NaN
 * is quiet and has nothing to round. */
static inline vec merge_bf16(vec low, vec high)
{
    u16 kept = (u16)((u32)low >> 16 | ((u32)high & 0xffff0000));
    u16 dropped = (u16)(((u32)low & 0xffff) | (u32)high << 16);
    return (vec)(kept - (u16)((dropped | (kept & 1)) > 0x8000));
}

#if PGS_VECTOR == 64
/* Without optimisation, older GCC's intrinsic tests only half of the lanes. */
static inline __mmask16 denormals_of(vec floats)
{
    __mmask16 lanes;
    __asm__("vfpclassps $0x20, %1, %0" : "=k"(lanes) : "v"(floats));
    return lanes;
}

/* The same bits by AVX512-BF16's conversion, but for denormals, which that would flush to zero.
 * Older assemblers know that instruction only as bytes: vcvtne2ps2bf16 %zmm2, %zmm1, %zmm0. */
static inline vec merge_bf16_by_conversion(vec low, vec high)
{
    const u16 alternating = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                             8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    if (PGS_UNLIKELY(!_kortestz_mask16_u8(denormals_of(low), denormals_of(high))))
        return merge_bf16(low, high);
    register vec both __asm__("zmm0");
    register vec upper __asm__("zmm1") = high;
    register vec lower __asm__("zmm2") = low;
    __asm__ volatile(".byte 0x62, 0xf2, 0x77, 0x48, 0x72, 0xc2"
                     : "=v"(both)
                     : "v"(upper), "v"(lower));
    const vec converted = both;
    return _mm512_permutexvar_epi16((vec)alternating, converted);
}
#endif

#endif
