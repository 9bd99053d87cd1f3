/* The reduction kernels against a scalar reference, on every instruction set of this CPU. */
#include <fenv.h>
#include <math.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "algos/kernels/kernels.h"
#include "tests/support/random.h"
#include "tests/support/reference.h"
#include "tests/support/suite.h"

enum {
    BYTES = 1440, /* past the start of AVX-512 and several rounds of its unrolled loop */
    MOST_INPUTS = 9,
    MARGIN = 128,
    UNTOUCHED = 0xa5
};

static enum pgs_isa widest;
static char inputs_memory[MOST_INPUTS][BYTES + MARGIN];

static void fill_inputs(enum pgs_elem elem, const void **in, uint64_t *seed)
{
    for (int input = 0; input < MOST_INPUTS; input++) {
        char *start = inputs_memory[input] + random_between(seed, 0, 63);
        reference_fill(elem, start, BYTES / pgs_elem_size(elem), seed);
        in[input] = start;
    }
}

/* Runs the kernel into a new place or over one input; it must write `expected` and nothing else. */
static void check_call(pgs_kernel *kernel, const void *const *in, int inputs, size_t bytes,
                       const char *expected, uint64_t *seed)
{
    alignas(64) char memory[BYTES + 2 * MARGIN], wanted[sizeof memory];
    int offset = random_between(seed, 64, 127), shared = random_between(seed, -inputs, inputs - 1);
    const void *sources[MOST_INPUTS];
    memcpy(sources, in, sizeof sources);
    memset(memory, UNTOUCHED, sizeof memory);
    memset(wanted, UNTOUCHED, sizeof wanted);
    memcpy(wanted + offset, expected, bytes);
    if (shared >= 0)
        sources[shared] = memcpy(memory + offset, in[shared], bytes);
    kernel(memory + offset, sources, inputs, bytes);
    ck_assert_msg(memcmp(memory, wanted, sizeof memory) == 0,
                  "other bits for %zu bytes at offset %d, over input %d", bytes, offset, shared);
}

static void check_reduction(struct pgs_reduction reduction, int inputs, uint64_t *seed)
{
    size_t size = pgs_elem_size(reduction.elem);
    const void *in[MOST_INPUTS];
    char expected[BYTES], element[2 * sizeof(long double)];
    fill_inputs(reduction.elem, in, seed);

    for (enum pgs_isa isa = PGS_ISA_PORTABLE; isa <= widest; isa++) {
        test_context("%s of %d %s on %s", pgs_operator_name(reduction.op), inputs,
                     pgs_elem_name(reduction.elem), pgs_isa_name(isa));
        ck_assert_int_eq(pgs_kernels_select(isa), isa);
        if (isa == PGS_ISA_PORTABLE)
            pgs_kernel_for(reduction)(expected, in, inputs, BYTES);
        for (size_t bytes = 0; bytes <= BYTES; bytes += size)
            check_call(pgs_kernel_for(reduction), in, inputs, bytes, expected, seed);
    }
    for (size_t at = 0; at < BYTES; at += size) {
        reference_reduce(reduction, element, in, inputs, at);
        ck_assert_msg(reference_identical(reduction.elem, element, expected + at),
                      "element %zu differs from the reference", at / size);
    }
}

START_TEST(right_and_the_same_bits_for_every_length_and_isa)
{
    uint64_t seed = (uint64_t)_i;
    for (int op = 0; op < PGS_OPERATORS; op++) {
        struct pgs_reduction reduction = {(uint8_t)_i, (uint8_t)op};
        ck_assert_int_eq(pgs_kernel_for(reduction) != NULL, reference_is_defined(reduction));
        if (!reference_is_defined(reduction))
            continue;
        check_reduction(reduction, 2, &seed);
        check_reduction(reduction, 3, &seed);
        check_reduction(reduction, MOST_INPUTS, &seed);
    }
}
END_TEST

START_TEST(divide_turns_a_sum_into_the_average)
{
    uint64_t seed = 1;
    pgs_kernels_select(_i);
    for (enum pgs_elem elem = PGS_I8; elem < PGS_ELEMS; elem++) {
        if (!pgs_kernels[elem][PGS_AVG])
            continue;
        static const char zeros[BYTES];
        const void *in[MOST_INPUTS];
        char sum[BYTES] = {0}, average[BYTES] = {0};
        size_t size = pgs_elem_size(elem), count = BYTES / size - 1;
        fill_inputs(elem, in, &seed);
        /* An exact sum, because a half type would otherwise round twice. */
        in[1] = in[2] = zeros;
        pgs_kernels[elem][PGS_SUM](sum, in, 3, count * size);
        pgs_kernels[elem][PGS_AVG](average, in, 3, count * size);
        pgs_divide(elem, sum, count, 3);
        ck_assert_msg(memcmp(sum, average, BYTES) == 0, "%s differs", pgs_elem_name(elem));
    }
}
END_TEST

static float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Narrows the floats that share their upper half and lie at or beside every kind of tie. */
static void check_narrowing(enum pgs_elem half, uint32_t upper)
{
    enum {
        COUNT = 16 * 3
    };
    float values[COUNT];
    uint16_t narrow[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        values[i] = float_of((upper << 16) + (i / 3 << 12) + i % 3 - 1);
    pgs_half_narrow(half, narrow, values, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert_msg(isnan(values[i]) ? isnan(reference_widen(half, narrow[i]))
                                       : narrow[i] == reference_narrow(half, values[i]),
                      "%a became %#x", values[i], narrow[i]);
}

START_TEST(halves_convert_exactly)
{
    pgs_kernels_select(_i);
    for (enum pgs_elem half = PGS_F16; half <= PGS_BF16; half++) {
        test_context("%s on %s", pgs_elem_name(half), pgs_isa_name(_i));
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t narrow = (uint16_t)bits;
            float wide, expected = reference_widen(half, narrow);
            pgs_half_widen(half, &wide, &narrow, 1);
            ck_assert_msg(reference_identical(PGS_F32, &wide, &expected), "%#x became %a", bits,
                          wide);
            check_narrowing(half, bits);
        }
    }
}
END_TEST

/* Every value with partners that make ties, denormals, overflow and NaNs, in either lane. */
START_TEST(bfloat16_arithmetic_rounds_like_a_conversion)
{
    enum {
        ALL = 1 << 16
    };
    static const uint16_t partners[] = {0x0001, 0x3f80, 0x3f81, 0xbfff, 0x7f7f, 0xff80, 0x7f81};
    static const enum pgs_operator ops[] = {PGS_SUM, PGS_PROD, PGS_AVG};
    static uint16_t halves[2][ALL], result[ALL], expected[ALL];
    static float floats[2][ALL];
    pgs_kernels_select(_i);
    for (size_t round = 0; round < PGS_COUNT_OF(partners) * PGS_COUNT_OF(ops) * 2; round++) {
        enum pgs_operator op = ops[round / 2 % PGS_COUNT_OF(ops)];
        for (size_t i = 0; i < ALL; i++) {
            halves[0][i] = (uint16_t)(i + round);
            halves[1][i] = partners[round / 2 / PGS_COUNT_OF(ops)];
        }
        for (int input = 0; input < 2; input++)
            pgs_half_widen(PGS_BF16, floats[input], halves[input], ALL);
        pgs_kernels[PGS_F32][op](floats[0], (const void *[]){floats[0], floats[1]}, 2,
                                 sizeof floats[0]);
        pgs_half_narrow(PGS_BF16, expected, floats[0], ALL);
        pgs_kernels[PGS_BF16][op](result, (const void *[]){halves[0], halves[1]}, 2, sizeof result);
        ck_assert_msg(memcmp(result, expected, sizeof result) == 0, "round %zu differs", round);
    }
}
END_TEST

/* Every value with partners of every sign and exponent, in either order. */
START_TEST(float16_sums_have_the_portable_bits)
{
    enum {
        ALL = 1 << 16
    };
    static const uint16_t fractions[] = {0x000, 0x001, 0x200, 0x3ff};
    static uint16_t halves[2][ALL], result[ALL], expected[ALL];
    pgs_kernels_select(_i - 1);
    pgs_kernel *narrower = pgs_kernels[PGS_F16][PGS_SUM];
    pgs_kernels_select(PGS_ISA_PORTABLE);
    pgs_kernel *portable = pgs_kernels[PGS_F16][PGS_SUM];
    pgs_kernels_select(_i);
    ck_assert(pgs_kernels[PGS_F16][PGS_SUM] != narrower);

    for (size_t round = 0; round < 64 * PGS_COUNT_OF(fractions) * 2; round++) {
        uint16_t partner = (uint16_t)(round % 64 << 10 | fractions[round / 128]);
        for (size_t i = 0; i < ALL; i++) {
            halves[round / 64 % 2][i] = (uint16_t)i;
            halves[1 - round / 64 % 2][i] = partner;
        }
        const void *in[] = {halves[0], halves[1]};
        portable(expected, in, 2, sizeof expected);
        pgs_kernels[PGS_F16][PGS_SUM](result, in, 2, sizeof result);
        ck_assert_msg(memcmp(result, expected, sizeof result) == 0, "other bits with %#x", partner);
    }
}
END_TEST

START_TEST(the_first_nan_keeps_its_payload)
{
    const uint32_t one = 0x3f800000, first = 0x7fc007a2, second = 0xffc01234;
    pgs_kernels_select(_i);
    for (enum pgs_operator op = PGS_SUM; op <= PGS_AVG; op++) {
        uint32_t out;
        pgs_kernels[PGS_F32][op](&out, (const void *[]){&one, &first, &second}, 3, sizeof out);
        ck_assert_uint_eq(out, first);
    }
}
END_TEST

/* Rounding upwards and every trap; on x86 also no denormals, and long doubles of 53 bits. */
static void disturb_modes(void)
{
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
    fenv_t modes;
    fegetenv(&modes);
    modes.__mxcsr |= 0x8040;
    modes.__control_word &= ~0x100;
    fesetenv(&modes);
#elif defined(__aarch64__)
    fenv_t modes;
    fegetenv(&modes);
    modes.__fpcr |= 1U << 24; /* flush denormals to zero */
    fesetenv(&modes);
#endif
}

static uint64_t modes_and_flags(void)
{
    uint64_t state = (uint64_t)fetestexcept(FE_ALL_EXCEPT) ^ (uint64_t)fegetround() << 8;
#ifdef __x86_64__
    fenv_t modes;
    fegetenv(&modes);
    state |= (uint64_t)modes.__mxcsr << 48 | (uint64_t)modes.__control_word << 32;
#endif
    return state;
}

/* All that takes floating-point numbers; `out` has room for four results. */
static void compute(struct pgs_reduction reduction, char *out, const void *const *in, size_t bytes)
{
    uint64_t before = modes_and_flags();
    size_t count = bytes / pgs_elem_size(reduction.elem);
    pgs_kernel_for(reduction)(out, in, 3, bytes);
    pgs_kernel_for(reduction)(out + 3 * (size_t)BYTES, in, 2, bytes);
    if (reduction.op == PGS_AVG)
        pgs_divide(reduction.elem, memcpy(out + BYTES, in[0], bytes), count, 3);
    if (reduction.elem == PGS_F32) {
        float wide[BYTES / sizeof(float)];
        pgs_half_narrow(PGS_F16, out + 2 * (size_t)BYTES, memcpy(wide, in[0], bytes), count);
        pgs_half_widen(PGS_F16, wide, in[0], count);
    }
    ck_assert_uint_eq(modes_and_flags(), before);
}

START_TEST(the_programs_modes_neither_matter_nor_change)
{
    uint64_t seed = 1;
    pgs_kernels_select(_i);
    for (int i = 0; i < PGS_ELEMS * PGS_OPERATORS; i++) {
        struct pgs_reduction reduction = {i / PGS_OPERATORS, i % PGS_OPERATORS};
        size_t size = pgs_elem_size(reduction.elem);
        if (!pgs_kernel_for(reduction))
            continue;
        test_context("%s of %s", pgs_operator_name(reduction.op), pgs_elem_name(reduction.elem));
        const void *in[MOST_INPUTS];
        fill_inputs(reduction.elem, in, &seed);
        for (int input = 0; input < 3; input++) /* a denormal comes first */
            *(char *)memset((void *)in[input], 0, size) = (char)(5 + input);
        for (size_t bytes = size; bytes <= BYTES; bytes += BYTES - size) {
            char usual[4 * BYTES] = {0}, disturbed[4 * BYTES] = {0};
            fesetenv(FE_DFL_ENV);
            compute(reduction, usual, in, bytes);
            disturb_modes();
            compute(reduction, disturbed, in, bytes);
            fesetenv(FE_DFL_ENV);
            ck_assert(memcmp(usual, disturbed, sizeof usual) == 0);
        }
    }
}
END_TEST

int main(void)
{
    widest = pgs_kernels_select(PGS_ISA_AUTO);
    printf("instruction sets up to %s\n", pgs_isa_name(widest));
    Suite *suite = suite_create("kernels");
    TCase *all = test_case(suite, "kernels");
    int isa_end = (int)widest + 1;
    tcase_add_loop_test(all, right_and_the_same_bits_for_every_length_and_isa, 0, PGS_ELEMS);
    tcase_add_loop_test(all, divide_turns_a_sum_into_the_average, PGS_ISA_PORTABLE, isa_end);
    tcase_add_loop_test(all, halves_convert_exactly, PGS_ISA_PORTABLE, isa_end);
    tcase_add_loop_test(all, bfloat16_arithmetic_rounds_like_a_conversion, PGS_ISA_PORTABLE,
                        isa_end);
    tcase_add_loop_test(all, float16_sums_have_the_portable_bits, PGS_ISA_AVX2,
                        (int)pgs_min(widest, PGS_ISA_AVX512) + 1);
    tcase_add_loop_test(all, the_first_nan_keeps_its_payload, PGS_ISA_PORTABLE, isa_end);
    tcase_add_loop_test(all, the_programs_modes_neither_matter_nor_change, PGS_ISA_PORTABLE,
                        isa_end);
    return test_run(suite);
}
