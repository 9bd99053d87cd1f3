/* The floating-point modes, traps and flags of a thread are the program's. Between these two calls
 * arithmetic rounds to the nearest, keeps denormals and never traps; afterwards all is as before,
 * the flags included. The registers are written only where they differ, so in an ordinary program
 * the pair costs two reads. <fenv.h> would need libm, and always writes.
 *
 * The compiler keeps in between only arithmetic that loads its input and stores its result. */
#ifndef PGS_CORE_FLOAT_MODE_H
#define PGS_CORE_FLOAT_MODE_H

#include "core/base.h"

/* For float and double. */
struct pgs_float_mode {
    uint64_t control, flags;
};

#if defined(__x86_64__)

#define PGS_MXCSR_DEFAULT 0x1f80
#define PGS_MXCSR_FLAGS 0x3f

PGS_INLINE uint32_t pgs_mxcsr(void)
{
    uint32_t value;
    __asm__ volatile("stmxcsr %0" : "=m"(value) : : "memory");
    return value;
}

PGS_INLINE void pgs_mxcsr_change(uint32_t from, uint32_t to)
{
    if (PGS_UNLIKELY(from != to))
        __asm__ volatile("ldmxcsr %0" : : "m"(to) : "memory");
}

PGS_INLINE struct pgs_float_mode pgs_float_enter(void)
{
    uint32_t mxcsr = pgs_mxcsr();
    pgs_mxcsr_change(mxcsr, PGS_MXCSR_DEFAULT | (mxcsr & PGS_MXCSR_FLAGS));
    return (struct pgs_float_mode){.control = mxcsr};
}

PGS_INLINE void pgs_float_leave(struct pgs_float_mode programs)
{
    pgs_mxcsr_change(pgs_mxcsr(), (uint32_t)programs.control);
}

#elif defined(__aarch64__)

PGS_INLINE struct pgs_float_mode pgs_float_enter(void)
{
    struct pgs_float_mode mode;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(mode.control), "=r"(mode.flags)::"memory");
    if (PGS_UNLIKELY(mode.control))
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return mode;
}

PGS_INLINE void pgs_float_leave(struct pgs_float_mode programs)
{
    if (PGS_UNLIKELY(programs.control))
        __asm__ volatile("msr fpcr, %0" : : "r"(programs.control) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"(programs.flags) : "memory");
}

#else /* the program's modes apply */

PGS_INLINE struct pgs_float_mode pgs_float_enter(void)
{
    return (struct pgs_float_mode){0};
}

PGS_INLINE void pgs_float_leave(struct pgs_float_mode programs)
{
    (void)programs;
}

#endif

/* A time as users give it, for the engine. */
static inline int64_t pgs_nanoseconds(double seconds)
{
    if (seconds <= 0 || seconds >= 1e9)
        return seconds <= 0 ? 0 : PGS_FOREVER;
    volatile double input = seconds;
    struct pgs_float_mode mode = pgs_float_enter();
    volatile int64_t nanoseconds = (int64_t)(input * 1e9);
    pgs_float_leave(mode);
    return nanoseconds;
}

#endif
