/* The kernels of one instruction set, and their table. Compiled once for each PGS_VECTOR. */
#include "algos/kernels/isa.h"
#include "algos/kernels/loops.h"
#include "algos/kernels/operators.h"
#include "algos/kernels/scalar.h"
#include "core/float_mode.h"

/* Below SHORTEST bytes a kernel calls its narrower twin. AVX-512 starts late because a core stalls
 * while it powers up those units, which a few vectors do not repay. */
#if PGS_VECTOR == 64
#define ISA(name) pgs_avx512_##name
#define SHORTEST(recipe) 512
#define SHORT_CASE(name, element, recipe) pgs_avx2_##name(out, in, inputs, bytes)
#elif PGS_VECTOR == 32
#define ISA(name) pgs_avx2_##name
#define SHORTEST(recipe) (recipe).format.step
#define SHORT_CASE(name, element, recipe) pgs_portable_##name(out, in, inputs, bytes)
#else
#define ISA(name) pgs_portable_##name
#define SHORTEST(recipe) (recipe).format.step
#define SHORT_CASE(name, element, recipe) \
    reduce_short(recipe, element, out, (const char *const *)in, inputs, bytes)
#endif

PGS_INLINE void reduce_at_best(struct recipe recipe, char *out, const char *const *in, int inputs,
                               size_t bytes)
{
#if PGS_VECTOR == 64
    if (recipe.format.merge == merge_bf16 && pgs_selected_isa == PGS_ISA_AVX512_BF16) {
        recipe.format.merge = merge_bf16_by_conversion;
        reduce_long(recipe, out, in, inputs, bytes);
        return;
    }
#endif
    reduce_long(recipe, out, in, inputs, bytes);
}

/* The long case is a function of its own, so that a tiny call saves no registers. */
#define KERNEL_OF(name, element, recipe)                                                \
    __attribute__((noinline)) static void long_##name(void *out, const void *const *in, \
                                                      int inputs, size_t bytes)         \
    {                                                                                   \
        reduce_at_best(recipe, out, (const char *const *)in, inputs, bytes);            \
    }                                                                                   \
                                                                                        \
    pgs_kernel pgs_portable_##name, pgs_avx2_##name, pgs_avx512_##name;                 \
    void ISA(name)(void *out, const void *const *in, int inputs, size_t bytes)          \
    {                                                                                   \
        if (bytes < SHORTEST(recipe))                                                   \
            SHORT_CASE(name, element, recipe);                                          \
        else                                                                            \
            long_##name(out, in, inputs, bytes);                                        \
    }

#define KERNEL(name, element, format, combine, finish) \
    KERNEL_OF(name, element, ((struct recipe){format, combine, finish}))
#define PLAIN_KERNEL(name, element) KERNEL(name, element, PLAIN, name, keep)

#define INTEGER_KERNELS(bits)              \
    PLAIN_KERNEL(sum_u##bits, (bits) / 8)  \
    PLAIN_KERNEL(prod_u##bits, (bits) / 8) \
    PLAIN_KERNEL(min_u##bits, (bits) / 8)  \
    PLAIN_KERNEL(max_u##bits, (bits) / 8)  \
    PLAIN_KERNEL(min_i##bits, (bits) / 8)  \
    PLAIN_KERNEL(max_i##bits, (bits) / 8)  \
    PLAIN_KERNEL(land_u##bits, (bits) / 8) \
    PLAIN_KERNEL(lor_u##bits, (bits) / 8)  \
    PLAIN_KERNEL(lxor_u##bits, (bits) / 8)

/* The table holds these forms, which set the program's floating-point modes aside. */
#define GUARDED(name) guarded_##name
#define FLOAT_KERNEL(name, element, format, combine, finish)                              \
    KERNEL(name, element, format, combine, finish)                                        \
    static void GUARDED(name)(void *out, const void *const *in, int inputs, size_t bytes) \
    {                                                                                     \
        struct pgs_float_mode mode = pgs_float_enter();                                   \
        ISA(name)(out, in, inputs, bytes);                                                \
        pgs_float_leave(mode);                                                            \
    }

#define FLOAT_KERNELS(type, element, arithmetic, format, lanes)        \
    FLOAT_KERNEL(sum_##type, element, arithmetic, sum_##lanes, keep)   \
    FLOAT_KERNEL(prod_##type, element, arithmetic, prod_##lanes, keep) \
    FLOAT_KERNEL(min_##type, element, format, min_##lanes, keep)       \
    FLOAT_KERNEL(max_##type, element, format, max_##lanes, keep)       \
    FLOAT_KERNEL(avg_##type, element, arithmetic, sum_##lanes, divide_##lanes)

#define PAIR_KERNELS(pair)                                     \
    FLOAT_KERNEL(minloc_##pair, 8, PLAIN, minloc_##pair, keep) \
    FLOAT_KERNEL(maxloc_##pair, 8, PLAIN, maxloc_##pair, keep)

PLAIN_KERNEL(band_u8, 1)
PLAIN_KERNEL(bor_u8, 1)
PLAIN_KERNEL(bxor_u8, 1)
INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)
FLOAT_KERNELS(f16, 2, F16, F16, f32)
FLOAT_KERNELS(bf16, 2, BF16_IN_PAIRS, BF16, f32)
FLOAT_KERNELS(f32, 4, PLAIN, PLAIN, f32)
FLOAT_KERNELS(f64, 8, PLAIN, PLAIN, f64)
FLOAT_KERNEL(prod_complex_f32, 8, PLAIN, prod_complex_f32, keep)
FLOAT_KERNEL(prod_complex_f64, 16, PLAIN, prod_complex_f64, keep)
PAIR_KERNELS(float_int)
PAIR_KERNELS(2int)
PAIR_KERNELS(2float)

static void widen(enum pgs_elem half, float *out, const void *in, size_t count)
{
    if (half == PGS_F16)
        convert(PLAIN, (char *)out, F16, in, sizeof(float), count, keep, 1);
    else
        convert(PLAIN, (char *)out, BF16, in, sizeof(float), count, keep, 1);
}

static void narrow(enum pgs_elem half, void *out, const float *in, size_t count)
{
    if (half == PGS_F16)
        convert(F16, out, PLAIN, (const char *)in, sizeof(float), count, keep, 1);
    else
        convert(BF16, out, PLAIN, (const char *)in, sizeof(float), count, keep, 1);
}

static void divide(enum pgs_elem elem, void *values, size_t count, int divisor)
{
    if (elem == PGS_F16)
        convert(F16, values, F16, values, sizeof(float), count, divide_f32, divisor);
    else if (elem == PGS_BF16)
        convert(BF16, values, BF16, values, sizeof(float), count, divide_f32, divisor);
    else if (elem == PGS_F32)
        convert(PLAIN, values, PLAIN, values, sizeof(float), count, divide_f32, divisor);
    else
        convert(PLAIN, values, PLAIN, values, sizeof(double), count, divide_f64, divisor);
}

/* clang-format off */
#define INTEGER_ROW(type, uint) {                                                                \
    [PGS_SUM] = ISA(sum_##uint), [PGS_PROD] = ISA(prod_##uint), [PGS_AVG] = pgs_avg_##type,      \
    [PGS_MIN] = ISA(min_##type), [PGS_MAX] = ISA(max_##type),                                    \
    [PGS_BAND] = ISA(band_u8), [PGS_BOR] = ISA(bor_u8), [PGS_BXOR] = ISA(bxor_u8),               \
    [PGS_LAND] = ISA(land_##uint), [PGS_LOR] = ISA(lor_##uint), [PGS_LXOR] = ISA(lxor_##uint)}

#define FLOAT_ROW(name, type) {                                                                  \
    [PGS_SUM] = name(sum_##type), [PGS_PROD] = name(prod_##type), [PGS_AVG] = name(avg_##type),  \
    [PGS_MIN] = name(min_##type), [PGS_MAX] = name(max_##type)}

#define COMPLEX_ROW(name, part) {                                                                \
    [PGS_SUM] = name(sum_##part), [PGS_AVG] = name(avg_##part),                                  \
    [PGS_PROD] = name(prod_complex_##part)}

#define PAIR_ROW(name, pair) {[PGS_MINLOC] = name(minloc_##pair), [PGS_MAXLOC] = name(maxloc_##pair)}

/* As in PyTorch, a sum of truth values is their "or" and a product their "and". */
#define BOOL_ROW(and, or, xor) {                                                                 \
    [PGS_LAND] = (and), [PGS_BAND] = (and), [PGS_PROD] = (and), [PGS_MIN] = (and),               \
    [PGS_LOR] = (or), [PGS_BOR] = (or), [PGS_SUM] = (or), [PGS_MAX] = (or),                      \
    [PGS_LXOR] = (xor), [PGS_BXOR] = (xor)}
/* clang-format on */

#define SCALAR(name) pgs_##name

const struct pgs_isa_code ISA(code) = {
    .kernels =
        {
            [PGS_I8] = INTEGER_ROW(i8, u8),
            [PGS_I16] = INTEGER_ROW(i16, u16),
            [PGS_I32] = INTEGER_ROW(i32, u32),
            [PGS_I64] = INTEGER_ROW(i64, u64),
            [PGS_U8] = INTEGER_ROW(u8, u8),
            [PGS_U16] = INTEGER_ROW(u16, u16),
            [PGS_U32] = INTEGER_ROW(u32, u32),
            [PGS_U64] = INTEGER_ROW(u64, u64),
            [PGS_BOOL] = BOOL_ROW(ISA(land_u8), ISA(lor_u8), ISA(lxor_u8)),
            [PGS_F16] = FLOAT_ROW(GUARDED, f16),
            [PGS_BF16] = FLOAT_ROW(GUARDED, bf16),
            [PGS_F32] = FLOAT_ROW(GUARDED, f32),
            [PGS_F64] = FLOAT_ROW(GUARDED, f64),
            [PGS_LONG_DOUBLE] = FLOAT_ROW(SCALAR, long_double),
            [PGS_COMPLEX_F32] = COMPLEX_ROW(GUARDED, f32),
            [PGS_COMPLEX_F64] = COMPLEX_ROW(GUARDED, f64),
            [PGS_COMPLEX_LONG_DOUBLE] = COMPLEX_ROW(SCALAR, long_double),
            [PGS_FLOAT_INT] = PAIR_ROW(GUARDED, float_int),
            [PGS_2INT] = PAIR_ROW(GUARDED, 2int),
            [PGS_2FLOAT] = PAIR_ROW(GUARDED, 2float),
            [PGS_2DOUBLE] = PAIR_ROW(SCALAR, 2double),
            [PGS_SHORT_INT] = PAIR_ROW(SCALAR, short_int),
            [PGS_LONG_INT] = PAIR_ROW(SCALAR, long_int),
            [PGS_DOUBLE_INT] = PAIR_ROW(SCALAR, double_int),
            [PGS_LONG_DOUBLE_INT] = PAIR_ROW(SCALAR, long_double_int),
        },
    .widen = widen,
    .narrow = narrow,
    .divide = divide,
};
