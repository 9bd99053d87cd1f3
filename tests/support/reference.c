#include "tests/support/reference.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/support/random.h"

static bool is_integer(enum pgs_elem elem)
{
    return elem >= PGS_I8 && elem <= PGS_BOOL;
}

static bool is_complex(enum pgs_elem elem)
{
    return elem >= PGS_COMPLEX_F32 && elem <= PGS_COMPLEX_LONG_DOUBLE;
}

/* The value and the index of each pair. */
static const enum pgs_elem pairs[PGS_ELEMS][2] = {
    [PGS_FLOAT_INT] = {PGS_F32, PGS_I32},  [PGS_2INT] = {PGS_I32, PGS_I32},
    [PGS_2FLOAT] = {PGS_F32, PGS_F32},     [PGS_2DOUBLE] = {PGS_F64, PGS_F64},
    [PGS_SHORT_INT] = {PGS_I16, PGS_I32},  [PGS_LONG_INT] = {PGS_I64, PGS_I32},
    [PGS_DOUBLE_INT] = {PGS_F64, PGS_I32}, [PGS_LONG_DOUBLE_INT] = {PGS_LONG_DOUBLE, PGS_I32},
};

static bool is_pair(enum pgs_elem elem)
{
    return pairs[elem][0] != PGS_ELEM_NONE;
}

static enum pgs_elem part_of(enum pgs_elem elem)
{
    return is_complex(elem) ? elem - PGS_COMPLEX_F32 + PGS_F32 : elem;
}

bool reference_is_defined(struct pgs_reduction reduction)
{
    if (reduction.elem == PGS_ELEM_NONE || reduction.op == PGS_OPERATOR_NONE)
        return false;
    if (is_pair(reduction.elem) || reduction.op > PGS_LXOR)
        return is_pair(reduction.elem) &&
               (reduction.op == PGS_MINLOC || reduction.op == PGS_MAXLOC);
    if (is_integer(reduction.elem))
        return reduction.elem != PGS_BOOL || reduction.op != PGS_AVG;
    if (reduction.op == PGS_MIN || reduction.op == PGS_MAX)
        return !is_complex(reduction.elem);
    return reduction.op <= PGS_AVG;
}

static int fraction_bits(enum pgs_elem half)
{
    return half == PGS_F16 ? 10 : 7;
}

static int exponent_bias(enum pgs_elem half)
{
    return half == PGS_F16 ? 15 : 127;
}

float reference_widen(enum pgs_elem half, uint16_t bits)
{
    int digits = fraction_bits(half), bias = exponent_bias(half);
    int exponent = (bits & 0x7fff) >> digits, fraction = bits & ((1 << digits) - 1);
    float value = fraction ? NAN : INFINITY;
    if (exponent == 0)
        value = ldexpf((float)fraction, 1 - bias - digits);
    else if (exponent <= 2 * bias)
        value = ldexpf((float)(fraction + (1 << digits)), exponent - bias - digits);
    return bits & 0x8000 ? -value : value;
}

uint16_t reference_narrow(enum pgs_elem half, float value)
{
    int digits = fraction_bits(half), bias = exponent_bias(half);
    int sign = signbit(value) ? 0x8000 : 0, infinity = (2 * bias + 1) << digits;
    if (!isfinite(value))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (digits - 1) : 0));
    int exponent = fabsf(value) < ldexpf(1, 1 - bias) ? 1 - bias : ilogbf(value);
    int steps = (int)rint(ldexp(fabsf(value), digits - exponent));
    int bits = ((exponent + bias - 1) << digits) + steps;
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

union number {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
    long double wide;
};

/* A long double holds every value of every type exactly. */
static long double get(enum pgs_elem elem, const void *array, size_t at)
{
    union number n = {0};
    memcpy(&n, (const char *)array + at, pgs_elem_size(elem));
    switch (elem) {
    case PGS_F16:
    case PGS_BF16:
        return reference_widen(elem, n.u16);
    case PGS_F32:
        return n.f32;
    case PGS_F64:
        return n.f64;
    default:
        return n.wide;
    }
}

static void put(enum pgs_elem elem, void *array, size_t at, long double value)
{
    union number n = {.wide = value};
    if (elem == PGS_F16 || elem == PGS_BF16)
        n.u16 = reference_narrow(elem, (float)value);
    else if (elem == PGS_F32)
        n.f32 = (float)value;
    else if (elem == PGS_F64)
        n.f64 = (double)value;
    memcpy((char *)array + at, &n, pgs_elem_size(elem));
    if (elem == PGS_LONG_DOUBLE && LDBL_MANT_DIG == 64) /* the x87 format leaves padding */
        memset((char *)array + at + 10, 0, sizeof value - 10);
}

/* An operation in the precision that the type accumulates in. */
#define ROUNDED(elem, a, symbol, b)                           \
    ((elem) == PGS_LONG_DOUBLE ? (a)symbol(b)                 \
     : (elem) == PGS_F64       ? (double)(a)symbol(double)(b) \
                               : (float)(a)symbol(float)(b))

static long double combine_reals(enum pgs_elem elem, int op, long double a, long double b)
{
    if (op == PGS_PROD)
        return ROUNDED(elem, a, *, b);
    if (op == PGS_SUM || op == PGS_AVG)
        return ROUNDED(elem, a, +, b);
    if (isnan(a) || isnan(b))
        return NAN;
    bool a_is_lower = a == b ? signbit(a) != 0 : a < b;
    return a_is_lower == (op == PGS_MIN) ? a : b;
}

static void reduce_real(enum pgs_elem elem, int op, void *out, const void *const *in, int inputs,
                        size_t at)
{
    long double value = get(elem, in[0], at);
    for (int input = 1; input < inputs; input++)
        value = combine_reals(elem, op, value, get(elem, in[input], at));
    put(elem, out, 0, op == PGS_AVG ? ROUNDED(elem, value, /, inputs) : value);
}

static void multiply_complex(enum pgs_elem part, void *out, const void *const *in, int inputs,
                             size_t at)
{
    size_t size = pgs_elem_size(part);
    long double a = get(part, in[0], at), b = get(part, in[0], at + size);
    for (int input = 1; input < inputs; input++) {
        long double c = get(part, in[input], at), d = get(part, in[input], at + size);
        long double ac = combine_reals(part, PGS_PROD, a, c),
                    bd = combine_reals(part, PGS_PROD, b, d);
        long double ad = combine_reals(part, PGS_PROD, a, d),
                    bc = combine_reals(part, PGS_PROD, b, c);
        a = combine_reals(part, PGS_SUM, ac, -bd);
        b = combine_reals(part, PGS_SUM, ad, bc);
    }
    put(part, out, 0, a);
    put(part, out, size, b);
}

/* Cuts to the type's width and extends again, with the sign if it has one. */
static __int128 wrap(enum pgs_elem elem, uint64_t bits)
{
    size_t spare = 64 - 8 * pgs_elem_size(elem);
    if (elem <= PGS_I64)
        return (int64_t)(bits << spare) >> spare;
    return bits << spare >> spare;
}

static __int128 get_integer(enum pgs_elem elem, const void *array, size_t at)
{
    union number n = {.u64 = 0};
    size_t size = pgs_elem_size(elem);
    memcpy(&n, (const char *)array + at, size);
    if (elem == PGS_BOOL)
        return n.u8 != 0;
    return wrap(elem, size == 1 ? n.u8 : size == 2 ? n.u16 : size == 4 ? n.u32 : n.u64);
}

static void put_integer(enum pgs_elem elem, void *out, uint64_t bits)
{
    union number n = {.u64 = bits};
    size_t size = pgs_elem_size(elem);
    if (size == 1)
        n.u8 = (uint8_t)bits;
    else if (size == 2)
        n.u16 = (uint16_t)bits;
    else if (size == 4)
        n.u32 = (uint32_t)bits;
    memcpy(out, &n, size);
}

/* The halves are a and b of the map x -> a x + b. An odd a keeps every input in the result. */
uint32_t reference_user_op(uint32_t left, uint32_t right)
{
    uint32_t a = right >> 16 | 1;
    return (a * (left >> 16 | 1)) << 16 | (uint16_t)(a * left + right);
}

static uint64_t combine_integers(int op, __int128 a, __int128 b)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    const uint64_t results[PGS_OPERATORS] = {
        [PGS_SUM] = x + y,         [PGS_AVG] = x + y,
        [PGS_PROD] = x * y,        [PGS_MIN] = a < b ? x : y,
        [PGS_MAX] = a > b ? x : y, [PGS_BAND] = x & y,
        [PGS_BOR] = x | y,         [PGS_BXOR] = x ^ y,
        [PGS_LAND] = x && y,       [PGS_LOR] = x || y,
        [PGS_LXOR] = !x != !y,     [PGS_USER] = reference_user_op((uint32_t)x, (uint32_t)y),
    };
    return results[op];
}

static void reduce_integer(enum pgs_elem elem, int op, void *out, const void *const *in, int inputs,
                           size_t at)
{
    __int128 value = get_integer(elem, in[0], at);
    for (int input = 1; input < inputs; input++)
        value = wrap(elem, combine_integers(op, value, get_integer(elem, in[input], at)));
    if (op == PGS_AVG)
        value /= inputs;
    put_integer(elem, out, elem == PGS_BOOL ? value != 0 : (uint64_t)value);
}

/* Member 0 is the value, and 1 the index. */
static long double get_member(enum pgs_elem elem, const void *pair, int member)
{
    enum pgs_elem type = pairs[elem][member];
    size_t at = member * pgs_elem_size(pairs[elem][0]);
    return is_integer(type) ? (long double)get_integer(type, pair, at) : get(type, pair, at);
}

static void locate(enum pgs_elem elem, int op, void *out, const void *const *in, int inputs,
                   size_t at)
{
    const char *best = (const char *)in[0] + at;
    for (int input = 1; input < inputs; input++) {
        const char *other = (const char *)in[input] + at;
        long double a = get_member(elem, best, 0), b = get_member(elem, other, 0);
        if (a == b || (isnan(a) && isnan(b)))
            best = get_member(elem, other, 1) < get_member(elem, best, 1) ? other : best;
        else if (isnan(b) || (op == PGS_MAXLOC ? b > a : b < a))
            best = other;
    }
    memcpy(out, best, pgs_elem_size(elem));
}

void reference_reduce(struct pgs_reduction reduction, void *out, const void *const *in, int inputs,
                      size_t at)
{
    enum pgs_elem elem = reduction.elem, part = part_of(elem);
    if (is_pair(elem))
        locate(elem, reduction.op, out, in, inputs, at);
    else if (is_integer(elem))
        reduce_integer(elem, reduction.op, out, in, inputs, at);
    else if (is_complex(elem) && reduction.op == PGS_PROD)
        multiply_complex(part, out, in, inputs, at);
    else
        for (size_t done = 0; done < pgs_elem_size(elem); done += pgs_elem_size(part))
            reduce_real(part, reduction.op, (char *)out + done, in, inputs, at + done);
}

/* NOLINTNEXTLINE(misc-no-recursion): once, for the members of a pair */
static bool compare(enum pgs_elem elem, const void *a, const void *b, bool signs)
{
    if (is_integer(elem))
        return memcmp(a, b, pgs_elem_size(elem)) == 0;
    if (is_pair(elem)) {
        size_t at = pgs_elem_size(pairs[elem][0]);
        return compare(pairs[elem][0], a, b, signs) &&
               compare(pairs[elem][1], (const char *)a + at, (const char *)b + at, signs);
    }
    enum pgs_elem part = part_of(elem);
    for (size_t at = 0; at < pgs_elem_size(elem); at += pgs_elem_size(part)) {
        long double x = get(part, a, at), y = get(part, b, at);
        if (isnan(x) ? !isnan(y) : x != y || (signs && !signbit(x) != !signbit(y)))
            return false;
    }
    return true;
}

bool reference_equal(enum pgs_elem elem, const void *a, const void *b)
{
    return compare(elem, a, b, false);
}

bool reference_identical(enum pgs_elem elem, const void *a, const void *b)
{
    return compare(elem, a, b, true);
}

static void fill_one(enum pgs_elem elem, char *value, uint64_t *seed)
{
    static const long double specials[] = {0.0L, -0.0L, 1, -1, INFINITY, -INFINITY, NAN, 0x1p-20L};
    uint64_t bits = random_next(seed);
    int kind = random_between(seed, 0, 7);
    if (is_integer(elem))
        put_integer(elem, value,
                    kind < 2    ? 0
                    : kind == 2 ? bits << 7
                    : kind == 3 ? bits % 3 - 1
                                : bits);
    else if (kind < 2)
        put(elem, value, 0, specials[bits % PGS_COUNT_OF(specials)]);
    else if (kind > 3 || elem == PGS_LONG_DOUBLE)
        put(elem, value, 0, (long double)(int64_t)bits / 0x3p59L);
    else if (kind == 2)
        put_integer(elem, value, bits);
    else /* a NaN with any sign and payload */
        put_integer(elem, value, bits | UINT64_C(0x7ff) << (8 * pgs_elem_size(elem) - 12));
}

/* Values and indices often tie. */
static void fill_pairs(enum pgs_elem elem, char *next, size_t count, bool exact, uint64_t *seed)
{
    for (size_t i = 0; i < 2 * count; i++) {
        enum pgs_elem type = pairs[elem][i % 2];
        int small = random_between(seed, -2, 2);
        if (i % 2 == 0 && !exact && random_one_in(seed, 2))
            fill_one(type, next, seed);
        else if (is_integer(type))
            put_integer(type, next, (uint64_t)small);
        else
            put(type, next, 0, small);
        next += pgs_elem_size(type);
    }
}

void reference_fill(enum pgs_elem elem, void *values, size_t count, uint64_t *seed)
{
    if (is_pair(elem)) {
        fill_pairs(elem, values, count, false, seed);
        return;
    }
    enum pgs_elem part = part_of(elem);
    for (size_t at = 0; at < count * pgs_elem_size(elem); at += pgs_elem_size(part))
        fill_one(part, (char *)values + at, seed);
}

void reference_fill_exact(enum pgs_elem elem, void *values, size_t count, uint64_t *seed)
{
    static const long double small[] = {-2, -1, 1, 2};
    if (is_pair(elem)) {
        fill_pairs(elem, values, count, true, seed);
        return;
    }
    enum pgs_elem part = part_of(elem);
    for (size_t at = 0; at < count * pgs_elem_size(elem); at += pgs_elem_size(part)) {
        if (elem == PGS_BOOL)
            put_integer(elem, (char *)values + at, random_one_in(seed, 2));
        else if (is_integer(elem))
            fill_one(elem, (char *)values + at, seed);
        else
            put(part, values, at, small[random_next(seed) % PGS_COUNT_OF(small)]);
    }
}
