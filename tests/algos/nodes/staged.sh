#!/bin/bash
# Device buffers take the multi-node path through host memory.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

use_gpus 1
use_nodes 2 round-robin 3
run_gpu 3 "$always_across" PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off "$programs/staged" \
    "${expect_across[@]}"
output_has '^pgshim: MPI_Alltoallv +multi-node .*staged'
