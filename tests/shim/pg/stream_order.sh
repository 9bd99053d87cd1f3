#!/bin/bash
# Groups in stream order: over NCCL, in CUDA graphs, and when a collective fails.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

program=$TEST_BUILDDIR/tests/shim/pg/stream_order
need_nccl
use_gpus 3
run_gpu 3 CK_RUN_CASE=calls "$program"
use_gpus 2
run_gpu 2 CK_RUN_CASE=calls "$program" --own-mpi
run_gpu 2 CK_RUN_CASE=voted PGSHIM_NCCL=on "$program"
run_gpu 2 CK_RUN_CASE=failures "$program"
run_gpu 2 CK_RUN_CASE=staged "$program" --device=0

lost='pgshim: .*a CUDA stream waits for a collective that cannot finish.*timed out'
fails run_preloaded 2 "LD_PRELOAD=$preload:$driver" CK_RUN_CASE=follower "$program"
output_has "$lost"
output_lacks FAILED
run_gpu 2 CK_RUN_CASE=follower PGSHIM_ON_TIMEOUT=warn "$program"
output_has "$lost.*goes on with wrong data"
