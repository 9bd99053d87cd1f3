/* Copying between a program's buffers and shared memory. */
#ifndef PGS_CORE_MACHINE_COPY_H
#define PGS_CORE_MACHINE_COPY_H

#include <string.h>

#include "core/base.h"

#define PGS_LONG_COPY (2 * PGS_KIB)

/* memcpy, tuned for at least PGS_LONG_COPY bytes that are in another core's cache or in memory. */
void pgs_copy_long(void *to, const void *from, size_t bytes);

/* The same by the CPU's string instruction, which need not fetch a line that it overwrites whole.
 */
void pgs_copy_string(void *to, const void *from, size_t bytes);

/* memcpy that leaves `to` in memory and in no cache, where the CPU can, and so need not fetch it
 * first. A release store that follows publishes it like any other copy. */
void pgs_copy_bypassing(void *to, const void *from, size_t bytes);

/* Asks for a cache line in order to write it, without waiting. */
static inline void pgs_prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address)); /* the builtin needs -mprfchw */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* For timing a copy: non-temporal stores may still be on their way when it returns. */
static inline void pgs_finish_stores(void)
{
#if defined(__x86_64__)
    __builtin_ia32_mfence();
#endif
}

/* memcpy without the call for the sizes of a few numbers. Null pointers are fine for 0 bytes. */
static inline void pgs_copy(void *to, const void *from, size_t bytes)
{
    if (bytes - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy((char *)to + bytes - 8, (const char *)from + bytes - 8, 8);
    } else if (bytes == 4) {
        memcpy(to, from, 4);
    } else if (bytes >= PGS_LONG_COPY) {
        pgs_copy_long(to, from, bytes);
    } else if (bytes > 0) {
        memcpy(to, from, bytes);
    }
}

#endif
