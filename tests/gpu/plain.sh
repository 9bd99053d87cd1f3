#!/bin/bash
# An unmodified program, from loading the driver to resetting the device.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

use_gpus 1
plain=$programs/plain

capture run_preloaded 1 "$plain" query
if grep -q 'CUDA support: 1' "$output"; then
    echo "This MPI is CUDA-aware, so the program does not crash on it."
else
    ulimit -c 0
    fails run_plain 2 "$plain" sum
    output_has 'Segmentation fault|Bad address|[Ss]ignal:? 11'
    succeeds run_preloaded 1 PGSHIM_CUDA_AWARE=1 "$plain" query
    output_has 'CUDA support: 1'
fi

succeeds run_preloaded 2 "$plain" sum
output_lacks 'pgshim:'
for what in lopsided own; do
    run_suite 2 PGSHIM_NCCL=on "$plain" $what
    output_has 'MPI_Allreduce .*staged'
    output_lacks ' nccl '
done
run_gpu 2 "$plain" reset
run_gpu 2 "$plain" idle
output_lacks staged
succeeds run_preloaded 2 "$plain" session

# Nothing may be pinned, and pinning may fail.
run_gpu 2 PGSHIM_PINNED_LIMIT=0 PGSHIM_NCCL=off "$plain" sum
run_gpu 2 STANDIN_FAIL=cuMemHostRegister PGSHIM_NCCL=off "$plain" sum

if ldd "$library" | grep -E 'libcuda|libnccl'; then
    fail "the library links CUDA or NCCL"
fi
