#!/bin/bash
# differential_gpu.sh [COUNT]: random programs whose buffers are on the host or a device, staged and
# over NCCL.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"
program=("$TEST_BUILDDIR/tests/shim/mpi/differential_gpu" --programs="${1:-2}")

use_gpus 1
run_gpu 3 PGSHIM_NCCL=off "${program[@]}"
output_has staged
need_nccl
use_gpus 2
run_gpu 2 PGSHIM_NCCL=on "${program[@]}" --path=any
output_has '^pgshim: MPI_[A-Za-z_]+ +nccl'
