/* The kernels that no instruction set speeds up: long double, the pairs that do not have 8 bytes,
 * and the division of integers. */
#ifndef PGS_ALGOS_KERNELS_SCALAR_H
#define PGS_ALGOS_KERNELS_SCALAR_H

#include "algos/kernels/kernels.h"

pgs_kernel pgs_sum_long_double, pgs_prod_long_double, pgs_min_long_double, pgs_max_long_double,
    pgs_avg_long_double, pgs_prod_complex_long_double;
pgs_kernel pgs_avg_i8, pgs_avg_i16, pgs_avg_i32, pgs_avg_i64;
pgs_kernel pgs_avg_u8, pgs_avg_u16, pgs_avg_u32, pgs_avg_u64;
pgs_kernel pgs_minloc_2double, pgs_minloc_short_int, pgs_minloc_long_int, pgs_minloc_double_int,
    pgs_minloc_long_double_int;
pgs_kernel pgs_maxloc_2double, pgs_maxloc_short_int, pgs_maxloc_long_int, pgs_maxloc_double_int,
    pgs_maxloc_long_double_int;

/* pgs_divide for the integers and PGS_LONG_DOUBLE. */
void pgs_scalar_divide(enum pgs_elem elem, void *values, size_t count, int divisor);

#endif
