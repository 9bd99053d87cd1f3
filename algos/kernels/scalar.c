#include "algos/kernels/scalar.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/float_mode.h"

/* As in core/float_mode.h, for long double, which on x86 has a unit and modes of its own. */
#if defined(__x86_64__)

#define X87_DEFAULT 0x37f
#define X87_FLAGS 0x80ff

static struct pgs_float_mode x87_mode(void)
{
    uint16_t control, status;
    __asm__ volatile("fnstcw %0; fnstsw %1" : "=m"(control), "=m"(status) : : "memory");
    return (struct pgs_float_mode){control, status & X87_FLAGS};
}

static void x87_change(struct pgs_float_mode from, struct pgs_float_mode to)
{
    if (from.control == to.control && from.flags == to.flags)
        return;
    struct {
        uint32_t control, status, rest[5];
    } environment;
    __asm__ volatile("fnstenv %0" : "=m"(environment) : : "memory");
    environment.control = (uint32_t)to.control;
    environment.status = (environment.status & ~X87_FLAGS) | (uint32_t)to.flags;
    __asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
}

static struct pgs_float_mode enter(void)
{
    struct pgs_float_mode programs = x87_mode();
    x87_change(programs, (struct pgs_float_mode){X87_DEFAULT, programs.flags});
    return programs;
}

static void leave(struct pgs_float_mode programs)
{
    x87_change(x87_mode(), programs);
}

#else
#define enter pgs_float_enter
#define leave pgs_float_leave
#endif

/* The x87 format fills 10 bytes. The rest is written as zeros, so that equal results compare equal
 * byte for byte. */
#define VALUE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

static long double load(const void *array, size_t at)
{
    long double value;
    memcpy(&value, (const char *)array + at, sizeof value);
    return value;
}

static void store(void *array, size_t at, long double value)
{
    memcpy((char *)array + at, &value, VALUE_BYTES);
    memset((char *)array + at + VALUE_BYTES, 0, sizeof value - VALUE_BYTES);
}

static long double sum(long double a, long double b)
{
    return a + b;
}

static long double prod(long double a, long double b)
{
    return a * b;
}

static long double min(long double a, long double b)
{
    return isnan(a) || isless(a, b) || (a == b && signbit(a)) ? a : b;
}

static long double max(long double a, long double b)
{
    return isnan(a) || isgreater(a, b) || (a == b && !signbit(a)) ? a : b;
}

#define LONG_DOUBLE_KERNEL(op)                                                              \
    void pgs_##op##_long_double(void *out, const void *const *in, int inputs, size_t bytes) \
    {                                                                                       \
        struct pgs_float_mode mode = enter();                                               \
        for (size_t at = 0; at < bytes; at += sizeof(long double)) {                        \
            long double value = load(in[0], at);                                            \
            for (int input = 1; input < inputs; input++)                                    \
                value = op(value, load(in[input], at));                                     \
            store(out, at, value);                                                          \
        }                                                                                   \
        leave(mode);                                                                        \
    }

LONG_DOUBLE_KERNEL(sum)
LONG_DOUBLE_KERNEL(prod)
LONG_DOUBLE_KERNEL(min)
LONG_DOUBLE_KERNEL(max)

void pgs_prod_complex_long_double(void *out, const void *const *in, int inputs, size_t bytes)
{
    const size_t part = sizeof(long double);
    struct pgs_float_mode mode = enter();
    for (size_t at = 0; at < bytes; at += 2 * part) {
        long double re = load(in[0], at), im = load(in[0], at + part);
        for (int input = 1; input < inputs; input++) {
            long double by_re = load(in[input], at), by_im = load(in[input], at + part);
            long double next_re = re * by_re - im * by_im;
            im = re * by_im + im * by_re;
            re = next_re;
        }
        store(out, at, re);
        store(out, at + part, im);
    }
    leave(mode);
}

/* Which pair wins is as good as random, so only a tie or a NaN takes a branch. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and symbols as arguments */
#define PAIR_KERNEL(name, value_type, index_type, symbol, is_nan, set_aside, restore)     \
    PGS_INLINE const char *winner_##name(const char *left, const char *right)             \
    {                                                                                     \
        value_type a, b;                                                                  \
        memcpy(&a, left, sizeof a);                                                       \
        memcpy(&b, right, sizeof b);                                                      \
        bool wins = b symbol a;                                                           \
        if (PGS_UNLIKELY(wins == (a symbol b))) {                                         \
            index_type i, j;                                                              \
            memcpy(&i, left + sizeof a, sizeof i);                                        \
            memcpy(&j, right + sizeof b, sizeof j);                                       \
            wins = !is_nan(a) == !is_nan(b) ? j < i : is_nan(b);                          \
        }                                                                                 \
        return (const char *)((uintptr_t)left ^                                           \
                              (((uintptr_t)left ^ (uintptr_t)right) & -(uintptr_t)wins)); \
    }                                                                                     \
                                                                                          \
    void pgs_##name(void *out, const void *const *in, int inputs, size_t bytes)           \
    {                                                                                     \
        char pair[sizeof(value_type) + sizeof(index_type)];                               \
        const char *first = in[0], *second = in[1];                                       \
        struct pgs_float_mode mode = set_aside();                                         \
        for (size_t at = 0; at < bytes; at += sizeof pair) {                              \
            const char *best = winner_##name(first + at, second + at);                    \
            for (int input = 2; input < inputs; input++)                                  \
                best = winner_##name(best, (const char *)in[input] + at);                 \
            memcpy((char *)out + at, memcpy(pair, best, sizeof pair), sizeof pair);       \
        }                                                                                 \
        restore(mode);                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define PAIR_KERNELS(pair, value_type, index_type, ...)                \
    PAIR_KERNEL(minloc_##pair, value_type, index_type, <, __VA_ARGS__) \
    PAIR_KERNEL(maxloc_##pair, value_type, index_type, >, __VA_ARGS__)
#define NEVER(value) false

PAIR_KERNELS(2double, double, double, isnan, pgs_float_enter, pgs_float_leave)
PAIR_KERNELS(short_int, int16_t, int32_t, NEVER, pgs_float_enter, pgs_float_leave)
PAIR_KERNELS(long_int, int64_t, int32_t, NEVER, pgs_float_enter, pgs_float_leave)
PAIR_KERNELS(double_int, double, int32_t, isnan, pgs_float_enter, pgs_float_leave)
PAIR_KERNELS(long_double_int, long double, int32_t, isnan, enter, leave)

#define INTEGERS(X)           \
    X(i8, PGS_I8, int8_t)     \
    X(i16, PGS_I16, int16_t)  \
    X(i32, PGS_I32, int32_t)  \
    X(i64, PGS_I64, int64_t)  \
    X(u8, PGS_U8, uint8_t)    \
    X(u16, PGS_U16, uint16_t) \
    X(u32, PGS_U32, uint32_t) \
    X(u64, PGS_U64, uint64_t)

#define DIVIDER(name, elem, type)                                      \
    static void divide_##name(char *values, size_t count, int divisor) \
    {                                                                  \
        for (size_t i = 0; i < count; i++) {                           \
            type value;                                                \
            memcpy(&value, values + i * sizeof value, sizeof value);   \
            value = (type)(value / divisor);                           \
            memcpy(values + i * sizeof value, &value, sizeof value);   \
        }                                                              \
    }
INTEGERS(DIVIDER)

static void divide_long_double(char *values, size_t count, int divisor)
{
    struct pgs_float_mode mode = enter();
    for (size_t at = 0; at < count * sizeof(long double); at += sizeof(long double))
        store(values, at, load(values, at) / divisor);
    leave(mode);
}

void pgs_scalar_divide(enum pgs_elem elem, void *values, size_t count, int divisor)
{
#define ENTRY(name, elem, type) [elem] = divide_##name,
    static void (*const dividers[PGS_ELEMS])(char *, size_t, int) = {
        [PGS_LONG_DOUBLE] = divide_long_double, INTEGERS(ENTRY)};
    dividers[elem](values, count, divisor);
}

#define AVERAGE(name, elem, type)                                                   \
    void pgs_avg_##name(void *out, const void *const *in, int inputs, size_t bytes) \
    {                                                                               \
        pgs_kernels[elem][PGS_SUM](out, in, inputs, bytes);                         \
        divide_##name(out, bytes / sizeof(type), inputs);                           \
    }
INTEGERS(AVERAGE)
AVERAGE(long_double, PGS_LONG_DOUBLE, long double)
