/* Chooses the instruction set. */
#include "algos/kernels/isa.h"
#include "algos/kernels/scalar.h"
#include "core/float_mode.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum pgs_isa pgs_selected_isa = PGS_ISA_PORTABLE;
pgs_kernel *const (*pgs_kernels)[PGS_OPERATORS] = pgs_portable_code.kernels;

#ifdef __x86_64__
static const struct pgs_isa_code *const codes[] = {
    [PGS_ISA_PORTABLE] = &pgs_portable_code,
    [PGS_ISA_AVX2] = &pgs_avx2_code,
    [PGS_ISA_AVX512] = &pgs_avx512_code,
    [PGS_ISA_AVX512_BF16] = &pgs_avx512_code,
};

/* Older compilers do not know these features by name. */
static bool cpu_has_f16c(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static bool cpu_has_bf16(void)
{
    const unsigned in_eax = 1U << 5;
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & in_eax);
}

static enum pgs_isa widest_isa(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !cpu_has_f16c())
        return PGS_ISA_PORTABLE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return cpu_has_bf16() ? PGS_ISA_AVX512_BF16 : PGS_ISA_AVX512;
    return PGS_ISA_AVX2;
}
#else
static const struct pgs_isa_code *const codes[] = {[PGS_ISA_PORTABLE] = &pgs_portable_code};

static enum pgs_isa widest_isa(void)
{
    return PGS_ISA_PORTABLE;
}
#endif

enum pgs_isa pgs_kernels_select(enum pgs_isa limit)
{
    enum pgs_isa isa = widest_isa();
    if (limit != PGS_ISA_AUTO && limit < isa)
        isa = limit;
    pgs_selected_isa = isa;
    pgs_kernels = codes[isa]->kernels;
    return isa;
}

const char *pgs_isa_name(enum pgs_isa isa)
{
    static const char *const names[] = {
        [PGS_ISA_AUTO] = "auto",     [PGS_ISA_PORTABLE] = "portable",      [PGS_ISA_AVX2] = "avx2",
        [PGS_ISA_AVX512] = "avx512", [PGS_ISA_AVX512_BF16] = "avx512bf16",
    };
    return names[isa];
}

void pgs_half_widen(enum pgs_elem half, float *out, const void *in, size_t count)
{
    struct pgs_float_mode mode = pgs_float_enter();
    codes[pgs_selected_isa]->widen(half, out, in, count);
    pgs_float_leave(mode);
}

void pgs_half_narrow(enum pgs_elem half, void *out, const float *in, size_t count)
{
    struct pgs_float_mode mode = pgs_float_enter();
    codes[pgs_selected_isa]->narrow(half, out, in, count);
    pgs_float_leave(mode);
}

void pgs_divide(enum pgs_elem elem, void *values, size_t count, int divisor)
{
    struct pgs_float_mode mode = pgs_float_enter();
    switch (elem) {
    case PGS_F16:
    case PGS_BF16:
    case PGS_F32:
    case PGS_F64:
        codes[pgs_selected_isa]->divide(elem, values, count, divisor);
        break;
    case PGS_COMPLEX_F32:
        codes[pgs_selected_isa]->divide(PGS_F32, values, 2 * count, divisor);
        break;
    case PGS_COMPLEX_F64:
        codes[pgs_selected_isa]->divide(PGS_F64, values, 2 * count, divisor);
        break;
    case PGS_COMPLEX_LONG_DOUBLE:
        pgs_scalar_divide(PGS_LONG_DOUBLE, values, 2 * count, divisor);
        break;
    default:
        pgs_scalar_divide(elem, values, count, divisor);
    }
    pgs_float_leave(mode);
}
