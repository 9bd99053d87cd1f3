#include "tools/bench/modes.h"

/* BENCH_PLAIN builds the timing code for another MPI, without the modes that need pgshim. */
const struct bench_mode *const bench_modes[] = {
    &bench_grid_mode,
    &bench_sweep_mode,
    &bench_alltoallv_mode,
    &bench_messages_mode,
    &bench_second_grid_mode,
    &bench_datatypes_mode,
    &bench_overheads_mode,
    &bench_limits_mode,
#ifndef BENCH_PLAIN
    &bench_native_mode,
    &bench_tune_mode,
#ifdef PGS_HAVE_CUDA
    &bench_device_mode,
#endif
#endif
    NULL,
};
