#!/bin/bash
# operands.sh with device buffers.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"
operands=$TEST_BUILDDIR/tests/shim/mpi/operands_gpu

use_gpus 1
run_gpu 2 PGSHIM_HOST_CUDA=off "$operands" --path=shm
output_has 'MPI_Allreduce +shm .*staged'
run_gpu 2 PGSHIM_HOST_CUDA=off PGSHIM_SHM_LIMIT=0 "$operands" --path=host --most-bytes=9000
