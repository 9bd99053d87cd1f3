/* Reduction kernels. All instruction sets give the same bits, for every count and alignment, and
 * whatever floating-point modes the caller has set. None traps or changes a floating-point flag. */
#ifndef PGS_ALGOS_KERNELS_KERNELS_H
#define PGS_ALGOS_KERNELS_KERNELS_H

#include "core/settings/settings.h"
#include "core/types/reduction.h"

/* out[i] = ((in[0][i] op in[1][i]) op in[2][i]) ... over `inputs` >= 2 arrays of `bytes` bytes.
 * `out` may be one of the inputs, but not overlap one in part. No alignment is needed. Half types
 * accumulate in float and round once. Integers wrap. An average divides the sum by `inputs`,
 * integers towards zero. The first NaN wins, in min and max too, where -0 is below +0. A complex
 * product is the textbook formula, without C's recovery of infinities. Min and max return the bits
 * of an input, except that a half type's signalling NaN turns quiet. Minloc and maxloc return one
 * input's pair: a NaN beats every number, and among equal values, zeros of either sign or NaNs, the
 * lowest index wins. */
typedef void pgs_kernel(void *out, const void *const *in, int inputs, size_t bytes);

extern pgs_kernel *const (*pgs_kernels)[PGS_OPERATORS];

/* NULL when the operator does not suit the type. */
static inline pgs_kernel *pgs_kernel_for(struct pgs_reduction reduction)
{
    return pgs_kernels[reduction.elem][reduction.op];
}

/* Picks the widest kernels that the CPU and `limit` allow; until then the portable ones serve. */
enum pgs_isa pgs_kernels_select(enum pgs_isa limit);
const char *pgs_isa_name(enum pgs_isa isa);

/* For paths that reduce in several stages: between a half type and float, and a sum's last step to
 * an average (for a type that has one). */
void pgs_half_widen(enum pgs_elem half, float *out, const void *in, size_t count);
void pgs_half_narrow(enum pgs_elem half, void *out, const float *in, size_t count);
void pgs_divide(enum pgs_elem elem, void *values, size_t count, int divisor);

#endif
