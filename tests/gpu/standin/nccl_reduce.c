/* NCCL's arithmetic, plainly and slowly: floating types through double, integers through 64 bits.
 */
#include <math.h>
#include <string.h>

#include "tests/gpu/standin/nccl_inside.h"

size_t standin_type_size(ncclDataType_t type)
{
    static const size_t sizes[] = {
        [ncclInt8] = 1,    [ncclUint8] = 1,   [ncclInt32] = 4,   [ncclUint32] = 4,
        [ncclInt64] = 8,   [ncclUint64] = 8,  [ncclFloat16] = 2, [ncclFloat32] = 4,
        [ncclFloat64] = 8, [ncclBfloat16] = 2};
    return (size_t)type < sizeof sizes / sizeof *sizes ? sizes[type] : 0;
}

/* A 16-bit number with a sign, an exponent and `fraction` bits. */
static double from_half(uint16_t bits, int fraction)
{
    int top = (1 << (15 - fraction)) - 1;
    int exponent = (bits & 0x7fff) >> fraction;
    int digits = bits & ((1 << fraction) - 1);
    double value = exponent == top ? (digits ? NAN : INFINITY)
                   : exponent      ? ldexp(digits + (1 << fraction), exponent - top / 2 - fraction)
                                   : ldexp(digits, 1 - top / 2 - fraction);
    return bits & 0x8000 ? -value : value;
}

static uint16_t to_half(double value, int fraction)
{
    int top = (1 << (15 - fraction)) - 1;
    if (isnan(value))
        return 0x7fff;
    double bits = top << fraction;
    if (isfinite(value)) {
        int exponent = value != 0 && ilogb(value) + top / 2 > 1 ? ilogb(value) + top / 2 : 1;
        double digits = nearbyint(ldexp(fabs(value), fraction - exponent + top / 2));
        bits = fmin(bits, ldexp(exponent - 1, fraction) + digits);
    }
    return (uint16_t)((uint16_t)bits | (signbit(value) ? 0x8000 : 0));
}

union number {
    int8_t i8;
    uint8_t u8;
    int32_t i32;
    uint32_t u32;
    uint64_t u64;
    uint16_t half;
    float f32;
    double f64;
};

static double widen_real(union number number, ncclDataType_t type)
{
    if (type == ncclFloat32 || type == ncclFloat64)
        return type == ncclFloat32 ? number.f32 : number.f64;
    return from_half(number.half, type == ncclFloat16 ? 10 : 7);
}

static union number reduce_reals(const union number *inputs, int count, ncclDataType_t type,
                                 ncclRedOp_t op)
{
    double result = widen_real(inputs[0], type);
    for (int i = 1; i < count; i++) {
        double next = widen_real(inputs[i], type);
        result = op == ncclProd  ? result * next
                 : op == ncclMin ? fmin(result, next)
                 : op == ncclMax ? fmax(result, next)
                                 : result + next;
    }
    if (op == ncclAvg)
        result /= count;
    if (type == ncclFloat32)
        return (union number){.f32 = (float)result};
    if (type == ncclFloat64)
        return (union number){.f64 = result};
    return (union number){.half = to_half(result, type == ncclFloat16 ? 10 : 7)};
}

/* The number is zeroed beyond its own size. */
static __int128 widen_integer(union number number, ncclDataType_t type)
{
    return type == ncclInt8    ? (__int128)number.i8
           : type == ncclInt32 ? (__int128)number.i32
           : type == ncclInt64 ? (__int128)(int64_t)number.u64
                               : (__int128)number.u64;
}

static union number reduce_integers(const union number *inputs, int count, ncclDataType_t type,
                                    ncclRedOp_t op)
{
    __int128 result = widen_integer(inputs[0], type);
    for (int i = 1; i < count; i++) {
        __int128 next = widen_integer(inputs[i], type);
        if (op == ncclProd)
            result = (uint64_t)result * (uint64_t)next;
        else if (op == ncclMin || op == ncclMax)
            result = (next < result) == (op == ncclMin) ? next : result;
        else
            result += next;
    }
    return (union number){.u64 = (uint64_t)(op == ncclAvg ? result / count : result)};
}

void standin_reduce(char *out, const char *inputs, int count, const struct envelope *envelope)
{
    ncclDataType_t type = envelope->type;
    size_t size = standin_type_size(type);
    for (size_t at = 0; at < envelope->bytes; at += size) {
        union number numbers[MOST_RANKS];
        memset(numbers, 0, sizeof numbers);
        for (int i = 0; i < count; i++)
            memcpy(&numbers[i], inputs + envelope->bytes * (size_t)i + at, size);
        union number result = type >= ncclFloat16
                                  ? reduce_reals(numbers, count, type, envelope->op)
                                  : reduce_integers(numbers, count, type, envelope->op);
        memcpy(out + at, &result, size);
    }
}
