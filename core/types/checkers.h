/* What valgrind's memcheck and AddressSanitizer need in order to follow a call's buffers. */
#ifndef PGS_CORE_TYPES_CHECKERS_H
#define PGS_CORE_TYPES_CHECKERS_H

#include "core/types/op.h"

/* Memcheck knows nothing of what another process reads or writes, so under it no peer may touch
 * this rank's buffers. */
bool pgs_under_memcheck(void);

/* Null unless the program was built with AddressSanitizer. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
__attribute__((weak)) PGS_EXPORT void *__asan_region_is_poisoned(void *start, size_t bytes);

PGS_COLD void pgs_asan_check_buffers(const struct pgs_op *op);

/* The sanitizer sees the host's memcpy, but neither pgshim's loops nor a peer's. This has it report
 * a buffer that is too short or was freed. */
static inline void pgs_asan_check(const struct pgs_op *op)
{
    if (PGS_UNLIKELY(__asan_region_is_poisoned))
        pgs_asan_check_buffers(op);
}

#endif
