#!/bin/bash
# The native API on device buffers: staged, over NCCL, and without the progress thread.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

device=$TEST_BUILDDIR/tests/shim/pg/device
use_gpus 1
run_gpu 3 PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off "$device"
run_gpu 3 PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off "$device" --own-mpi
run_gpu 2 PGSHIM_ALGORITHM=host PGSHIM_MESSAGES=off PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off "$device" \
    --path=any --message-path=host
# Told that the host takes device buffers, which it does not: pgshim's own part needs host memory.
run_gpu 2 PGSHIM_ALGORITHM=host PGSHIM_NCCL=off PGSHIM_HOST_CUDA=on CK_RUN_CASE=collectives \
    "$device" --path=any
need_nccl
use_gpus 2
run_gpu 2 PGSHIM_NCCL=on PGSHIM_HOST_CUDA=off "$device" --path=nccl
