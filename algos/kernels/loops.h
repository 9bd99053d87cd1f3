/* The loops that all kernels share. They are inlined with a constant recipe, which turns each call
 * through a pointer into a few instructions. */
#ifndef PGS_ALGOS_KERNELS_LOOPS_H
#define PGS_ALGOS_KERNELS_LOOPS_H

#include "algos/kernels/formats.h"
#include "core/machine/copy.h"

struct recipe {
    struct format format;
    vec (*combine)(vec left, vec right);
    vec (*finish)(vec value, int inputs);
};

/* The elements of one step. With most formats `second` is never used, and costs nothing. */
struct operand {
    vec first, second;
};

PGS_INLINE struct operand load_operand(struct format format, const char *from, size_t bytes)
{
    return (struct operand){format.load(from, bytes),
                            format.merge ? format.load_second(from, bytes) : (vec){0}};
}

PGS_INLINE struct operand combine_with(struct recipe recipe, struct operand left, const char *from,
                                       size_t bytes)
{
    struct operand right = load_operand(recipe.format, from, bytes);
    left.first = recipe.combine(left.first, right.first);
    if (recipe.format.merge)
        left.second = recipe.combine(left.second, right.second);
    return left;
}

/* What the format stores. */
PGS_INLINE vec result_of(struct recipe recipe, struct operand value, int inputs)
{
    vec first = recipe.finish(value.first, inputs);
    return recipe.format.merge ? recipe.format.merge(first, recipe.finish(value.second, inputs))
                               : first;
}

/* The result for `bytes` bytes, one step at most, from offset `at`. */
PGS_INLINE vec reduce_one(struct recipe recipe, const char *const *in, int inputs, size_t at,
                          size_t bytes)
{
    struct operand value = load_operand(recipe.format, in[0] + at, bytes);
    int input = 1;
    do
        value = combine_with(recipe, value, in[input] + at, bytes);
    while (++input < inputs);
    return result_of(recipe, value, inputs);
}

PGS_INLINE void reduce_pair(struct recipe recipe, char *out, const char *left, const char *right,
                            size_t at)
{
    struct format format = recipe.format;
    struct operand value = load_operand(format, left + at, format.step);
    value = combine_with(recipe, value, right + at, format.step);
    format.store(out + at, result_of(recipe, value, 2), format.step);
}

#define STREAMED_BYTES (8 * PGS_KIB)
#define AHEAD 384

/* Stores every vector that starts in [at, end). Long arrays go as two streams with their lines
 * requested ahead, for the reason that core/machine/copy.c gives. */
PGS_INLINE void reduce_two(struct recipe recipe, char *out, const char *left, const char *right,
                           size_t at, size_t end)
{
    size_t step = recipe.format.step;
    if (PGS_VECTOR > 16 && end > at + STREAMED_BYTES) {
        size_t half = (end - at) / (2 * PGS_CACHE_LINE) * PGS_CACHE_LINE;
        for (size_t stop = at + half; at < stop; at += PGS_CACHE_LINE) {
#pragma GCC unroll 2
            for (size_t stream = 0; stream < 2; stream++) {
                size_t here = at + stream * half;
                pgs_prefetch_for_write(out + here + AHEAD);
                __builtin_prefetch(left + here + AHEAD);
                __builtin_prefetch(right + here + AHEAD);
#pragma GCC unroll 4
                for (size_t in_line = 0; in_line < PGS_CACHE_LINE; in_line += step)
                    reduce_pair(recipe, out, left, right, here + in_line);
            }
        }
        at += half;
    }
    for (; at < end; at += step)
        reduce_pair(recipe, out, left, right, at);
}

/* The same for more inputs. Four accumulators hide the operator's latency. */
PGS_INLINE void reduce_many(struct recipe recipe, char *out, const char *const *in, int inputs,
                            size_t at, size_t end)
{
    struct format format = recipe.format;
    size_t step = format.step;
    for (; at + 3 * step < end; at += 4 * step) {
        struct operand values[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            values[i] = load_operand(format, in[0] + at + i * step, step);
        for (int input = 1; input < inputs; input++) {
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++)
                values[i] = combine_with(recipe, values[i], in[input] + at + i * step, step);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            format.store(out + at + i * step, result_of(recipe, values[i], inputs), step);
    }
    for (; at < end; at += step)
        format.store(out + at, reduce_one(recipe, in, inputs, at, step), step);
}

/* For at least one vector. The loop's stores are aligned, and the first and the last vector, which
 * overlap them, cover the ends. Those two are computed first, because `out` may be an input. */
PGS_INLINE void reduce_long(struct recipe recipe, char *out, const char *const *in, int inputs,
                            size_t bytes)
{
    size_t step = recipe.format.step, end = bytes - step;
    /* A multiple of 16 splits no element. */
    size_t at = -(uintptr_t)out & (step - 1) & ~(size_t)15;
    vec first = at ? reduce_one(recipe, in, inputs, 0, step) : (vec){0};
    vec last = reduce_one(recipe, in, inputs, end, step);
    if (inputs == 2)
        reduce_two(recipe, out, in[0], in[1], at, end);
    else
        reduce_many(recipe, out, in, inputs, at, end);
    if (at)
        recipe.format.store(out, first, step);
    recipe.format.store(out + end, last, step);
}

/* For less than a vector of 16 bytes: one piece for each bit of the length. */
PGS_INLINE void reduce_short(struct recipe recipe, size_t element, char *out, const char *const *in,
                             int inputs, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t piece = recipe.format.step / 2; piece >= element; piece /= 2) {
        size_t at = bytes & ~(2 * piece - 1);
        if (bytes & piece)
            recipe.format.store(out + at, reduce_one(recipe, in, inputs, at, piece), piece);
    }
}

/* Carries `count` elements of `lane` bytes, when in a vector, from one format to another. */
PGS_INLINE void convert(struct format to, char *out, struct format from, const char *in,
                        size_t lane, size_t count, vec (*finish)(vec, int), int divisor)
{
    size_t lanes = PGS_VECTOR / lane;
    for (; count >= lanes; count -= lanes, in += from.step, out += to.step)
        to.store(out, finish(from.load(in, from.step), divisor), to.step);
    if (count > 0) {
        char rest[PGS_VECTOR] = {0};
        memcpy(rest, in, from.step / lanes * count);
        to.store(rest, finish(from.load(rest, from.step), divisor), to.step);
        memcpy(out, rest, to.step / lanes * count);
    }
}

#endif
