/* The float16 sum of AVX512-FP16, for two inputs. It rounds once, where the other kernels round to
 * float first, but float has enough digits to make that the same. More inputs must add up in float.
 */
#include "algos/kernels/isa.h"
#include "algos/kernels/loops.h"
#include "algos/kernels/operators.h"

/* vaddph {rn-sae}, %zmm1, %zmm0, %zmm0, which neither reads nor changes the program's modes and
 * flags. It is in bytes because assemblers before binutils 2.38 do not know it. */
static inline vec sum_f16(vec left, vec right)
{
    register vec sum __asm__("zmm0") = left;
    register vec addend __asm__("zmm1") = right;
    __asm__(".byte 0x62, 0xf5, 0x7c, 0x18, 0x58, 0xc1" : "+v"(sum) : "v"(addend));
    return sum;
}

void pgs_avx512fp16_sum(void *out, const void *const *in, int inputs, size_t bytes)
{
    if (inputs == 2 && bytes >= PGS_AVX512_SHORTEST)
        reduce_long((struct recipe){PLAIN, sum_f16, keep}, out, (const char *const *)in, 2, bytes);
    else
        pgs_avx512_code.kernels[PGS_F16][PGS_SUM](out, in, inputs, bytes);
}
