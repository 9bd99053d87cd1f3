/* What simd.c offers, once for each instruction set. */
#ifndef PGS_ALGOS_KERNELS_ISA_H
#define PGS_ALGOS_KERNELS_ISA_H

#include "algos/kernels/kernels.h"

struct pgs_isa_code {
    pgs_kernel *kernels[PGS_ELEMS][PGS_OPERATORS];
    void (*widen)(enum pgs_elem half, float *out, const void *in, size_t count);
    void (*narrow)(enum pgs_elem half, void *out, const float *in, size_t count);
    /* For PGS_F16, PGS_BF16, PGS_F32 and PGS_F64. */
    void (*divide)(enum pgs_elem elem, void *values, size_t count, int divisor);
};

extern const struct pgs_isa_code pgs_portable_code, pgs_avx2_code, pgs_avx512_code;

/* All that AVX512-FP16 adds to pgs_avx512_code. */
pgs_kernel pgs_avx512fp16_sum;

/* A core stalls while it powers up the units of AVX-512, which fewer bytes do not repay. */
#define PGS_AVX512_SHORTEST 512

#endif
