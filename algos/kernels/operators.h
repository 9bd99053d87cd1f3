/* The operators, lane by lane: sum_u8, min_f32, ... Signed and unsigned integers share all but min
 * and max. */
#ifndef PGS_ALGOS_KERNELS_OPERATORS_H
#define PGS_ALGOS_KERNELS_OPERATORS_H

#include "algos/kernels/vector.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types as arguments; x == x */
#define OPERATOR(name, lanes, expression)                 \
    static inline vec name##_##lanes(vec left, vec right) \
    {                                                     \
        lanes a = (lanes)left, b = (lanes)right;          \
        return (vec)(expression);                         \
    }

OPERATOR(band, u8, (a & b))
OPERATOR(bor, u8, a | b)
OPERATOR(bxor, u8, a ^ b)

#define INTEGER_OPERATORS(sint, uint)                \
    OPERATOR(sum, uint, a + b)                       \
    OPERATOR(prod, uint, (a * b))                    \
    OPERATOR(min, uint, CHOOSE(a < b, a, b))         \
    OPERATOR(max, uint, CHOOSE(a > b, a, b))         \
    OPERATOR(min, sint, CHOOSE(a < b, a, b))         \
    OPERATOR(max, sint, CHOOSE(a > b, a, b))         \
    OPERATOR(land, uint, ~((a == 0) | (b == 0)) & 1) \
    OPERATOR(lor, uint, ~((a | b) == 0) & 1)         \
    OPERATOR(lxor, uint, ((a == 0) ^ (b == 0)) & 1)

INTEGER_OPERATORS(i8, u8)
INTEGER_OPERATORS(i16, u16)
INTEGER_OPERATORS(i32, u32)
INTEGER_OPERATORS(i64, u64)

/* Of two NaNs the first must win, but the compiler may swap the operands of + and *. So name the
 * instruction, which prefers its first operand, or else hide b wherever a is a NaN. */
#if PGS_VECTOR > 16
#define IN_ORDER(symbol, instruction)                                  \
    __extension__({                                                    \
        __asm__(instruction " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b)); \
        a;                                                             \
    })
#else
#define IN_ORDER(symbol, instruction) (a symbol(__typeof__(b))((vec)b & (vec)(a == a)))
#endif

/* In min and max the first NaN wins, and -0 is below +0, whose bits differ in the sign alone. */
#define FLOAT_OPERATORS(real, suffix)                                                         \
    OPERATOR(sum, real, IN_ORDER(+, "vadd" suffix))                                           \
    OPERATOR(prod, real, IN_ORDER(*, "vmul" suffix))                                          \
    OPERATOR(min, real, CHOOSE((a <= b) | (a != a), a, b) | ((vec)(a == b) & (vec)b))         \
    OPERATOR(max, real, CHOOSE((a >= b) | (a != a), a, b) & ((vec)(a != b) | (vec)b))         \
                                                                                              \
    /* (a + bi)(c + di) = (ac + -(bd)) + (ad + bc)i, with the parts in neighbouring lanes. */ \
    static inline vec prod_complex_##real(vec left, vec right)                                \
    {                                                                                         \
        real a = (real)left, b = (real)right, re = a, im = a, swapped = b, signs = a;         \
        _Pragma("GCC unroll 16") for (size_t i = 0; i < PGS_VECTOR / sizeof a[0]; i++)        \
        {                                                                                     \
            re[i] = a[i & ~(size_t)1];                                                        \
            im[i] = a[i | 1];                                                                 \
            swapped[i] = b[i ^ 1];                                                            \
            signs[i] = i % 2 ? 0.0F : -0.0F;                                                  \
        }                                                                                     \
        vec cross = prod_##real((vec)im, (vec)swapped) ^ (vec)signs;                          \
        return sum_##real(prod_##real((vec)re, right), cross);                                \
    }

FLOAT_OPERATORS(f32, "ps")
FLOAT_OPERATORS(f64, "pd")

/* A pair of 8 bytes has its value in an even lane and its index in the next. */
static inline vec choose_pair(vec left, vec right, i32 beats, i32 ties, i32 has_lower_index)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    u64 wins = ((u64)beats | ((u64)ties & (u64)has_lower_index >> 32)) & UINT32_MAX;
#else
    u64 wins = ((u64)beats | ((u64)ties & (u64)has_lower_index << 32)) >> 32;
#endif
    return CHOOSE(wins | wins << 32, right, left);
}

#define IS_NAN_f32(x) ((x) != (x))
#define IS_NAN_i32(x) ((i32){0})
#define PAIR_OPERATOR(name, value, index, symbol)                                         \
    static inline vec name(vec left, vec right)                                           \
    {                                                                                     \
        value a = (value)left, b = (value)right;                                          \
        i32 a_is_nan = IS_NAN_##value(a), b_is_nan = IS_NAN_##value(b);                   \
        return choose_pair(left, right, (b symbol a) | (b_is_nan & ~a_is_nan),            \
                           (a == b) | (a_is_nan & b_is_nan), (index)right < (index)left); \
    }
#define PAIR_OPERATORS(pair, value, index)        \
    PAIR_OPERATOR(minloc_##pair, value, index, <) \
    PAIR_OPERATOR(maxloc_##pair, value, index, >)

PAIR_OPERATORS(float_int, f32, i32)
PAIR_OPERATORS(2int, i32, i32)
PAIR_OPERATORS(2float, f32, f32)
/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

/* The last step of a reduction. */
static inline vec keep(vec value, int inputs)
{
    (void)inputs;
    return value;
}

static inline vec divide_f32(vec value, int inputs)
{
    return (vec)((f32)value / (float)inputs);
}

static inline vec divide_f64(vec value, int inputs)
{
    return (vec)((f64)value / (double)inputs);
}

#endif
