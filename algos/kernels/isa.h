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

/* The code for AVX-512 also serves AVX512-BF16, which adds only one instruction that it can use. */
extern enum pgs_isa pgs_selected_isa;

#endif
