#!/bin/bash
# What only the stand-ins can show: their log of calls, and injected failures.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

use_standins "a real driver keeps no log and fails on no order"
off=(PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off)

run_gpu 2 "${off[@]}" "$programs/pipeline"
run_gpu 2 "${off[@]}" CK_RUN_CASE=pipeline "$programs/faults"
output_has 'cuMemcpyAsync: an error'
run_gpu 1 "${off[@]}" CK_RUN_CASE=messages "$programs/faults"
output_has 'cuMemcpy2DAsync_v2: recovered'
output_has 'cuMemHostRegister_v2: recovered'
output_has 'cuStreamCreateWithPriority: an error'
output_has 'cuEventCreate: an error'
run_gpu 1 "${off[@]}" PGSHIM_PINNED_LIMIT=384KiB CK_RUN_CASE=bounce "$programs/faults"
output_has 'cuEventQuery: an error'
for chunk in 0 4KiB; do # whole, and in slices
    fails run_preloaded 2 "${off[@]}" PGSHIM_CHUNK=$chunk PGSHIM_WARMUP=0 CK_RUN_CASE=reduction \
        "$programs/faults"
    output_has 'pgshim: .*rank 1 cannot take part in .*cuMemcpyAsync failed'
done
run_gpu 1 "${off[@]}" STANDIN_FAIL=cuCtxSetFlags "$programs/memops" # as with CUDA 12.0
if [[ -e $standins/libnccl.so.2 ]]; then
    run_gpu 2 PGSHIM_NCCL=on CK_RUN_CASE=nccl "$programs/faults"
fi
