/* Copying between a program's buffers and shared memory. */
#ifndef PGS_CORE_COPY_H
#define PGS_CORE_COPY_H

#include <string.h>

#include "core/base.h"

/* memcpy without the call for the sizes of a few numbers. Null pointers are fine for 0 bytes. */
static inline void pgs_copy(void *to, const void *from, size_t bytes)
{
    if (bytes - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy((char *)to + bytes - 8, (const char *)from + bytes - 8, 8);
    } else if (bytes == 4) {
        memcpy(to, from, 4);
    } else if (bytes > 0) {
        memcpy(to, from, bytes);
    }
}

#endif
