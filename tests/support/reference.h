/* Reductions one element at a time, written from the definitions and sharing no code with the
 * kernels. */
#ifndef PGS_TESTS_SUPPORT_REFERENCE_H
#define PGS_TESTS_SUPPORT_REFERENCE_H

#include "core/types/reduction.h"

bool reference_is_defined(struct pgs_reduction reduction);

/* Reduces the element at offset `at` of each input into `out`. */
void reference_reduce(struct pgs_reduction reduction, void *out, const void *const *in, int inputs,
                      size_t at);

/* What PGS_USER means here, on PGS_U32: it is associative, and does not commute. */
uint32_t reference_user_op(uint32_t left, uint32_t right);

/* Whether two elements are equal or both NaN; the second also compares the signs of zeros. */
bool reference_equal(enum pgs_elem elem, const void *a, const void *b);
bool reference_identical(enum pgs_elem elem, const void *a, const void *b);

/* Fills elements at random, with many zeros, extremes, infinities and NaNs among them. */
void reference_fill(enum pgs_elem elem, void *values, size_t count, uint64_t *seed);

/* The same with values whose sum or product, of up to 12, does not depend on the order. */
void reference_fill_exact(enum pgs_elem elem, void *values, size_t count, uint64_t *seed);

float reference_widen(enum pgs_elem half, uint16_t bits);
uint16_t reference_narrow(enum pgs_elem half, float value);

#endif
