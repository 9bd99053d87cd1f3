/* Comes before each source file of the algorithms in the simulation, and leads every flag, copy and
 * kernel to counts.c. The library's own copy is compiled without it. */
#ifndef PGS_TESTS_ALGOS_SHM_OBSERVE_H
#define PGS_TESTS_ALGOS_SHM_OBSERVE_H

#include <stdatomic.h>
#include <string.h>

#include "tests/algos/shm/counts.h"

#undef atomic_load_explicit
#undef atomic_store_explicit
#define atomic_load_explicit(flag, order) (observe_load(flag), *(flag))
#define atomic_store_explicit(flag, value, order) \
    (observe_store(flag, sizeof *(flag)), (void)(*(flag) = (value)))

#undef memcpy
#define memcpy observe_copy
#define pgs_copy_long observe_copy
#define pgs_copy_string observe_copy
#define pgs_copy_bypassing observe_copy
#define pgs_half_widen observe_widening
#define pgs_kernel_for observe_kernel
#define pgs_now() observed_time

#endif
