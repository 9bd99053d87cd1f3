/* Compiler hints, the clock and small arithmetic that every layer uses. */
#ifndef PGS_CORE_BASE_H
#define PGS_CORE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define PGS_EXPORT __attribute__((visibility("default")))
#ifdef __OPTIMIZE__
#define PGS_INLINE static inline __attribute__((always_inline))
#else /* each inlined copy would get a stack frame's worth of room for itself */
#define PGS_INLINE static inline
#endif
#define PGS_COLD __attribute__((cold, noinline))
#define PGS_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define PGS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PGS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PGS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The value of a member, which GCC must load apart from its neighbour: see pgs_type_copy. */
#define PGS_APART(member)                  \
    __extension__({                        \
        __auto_type apart_ = (member);     \
        if (!__builtin_constant_p(apart_)) \
            __asm__("" : "+r"(apart_));    \
        apart_;                            \
    })

/* Costs one load, but draws on the loader's small reserve when dlopen'd: keep these few. */
#define PGS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define PGS_CACHE_LINE 64
#define PGS_KIB ((size_t)1 << 10)
#define PGS_MIB ((size_t)1 << 20)

/* Times are whole nanoseconds, so that waiting leaves the program's floating-point flags alone. */
#define PGS_MICROSECOND ((int64_t)1000)
#define PGS_MILLISECOND (1000 * PGS_MICROSECOND)
#define PGS_SECOND (1000 * PGS_MILLISECOND)
#define PGS_FOREVER INT64_MAX

/* Nanoseconds on a clock that all processes of a machine share. */
static inline int64_t pgs_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline size_t pgs_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t pgs_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t pgs_div_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t pgs_round_up(size_t value, size_t multiple)
{
    return pgs_div_up(value, multiple) * multiple;
}

static inline bool pgs_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes &&
           a_bytes > 0 && b_bytes > 0;
}

#endif
