#!/bin/bash
# NCCL with all ranks on one GPU. On a machine with a single GPU, these are the real NCCL calls.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

need_nccl
use_gpus 1
if [[ $(LD_PRELOAD=libnccl.so.2 env true 2>&1) ]]; then
    use_standins "this machine has no libnccl.so.2 on its library path"
fi
first_visible=${CUDA_VISIBLE_DEVICES:-0}
export CUDA_VISIBLE_DEVICES=${first_visible%%,*} STANDIN_ONE_DEVICE=1

# on_own_hosts RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]
on_own_hosts() {
    run_gpu "$1" PGSHIM_NCCL=on PGSHIM_HOST_CUDA=off "$TEST_SRCDIR/tests/gpu/own-host" env "${@:2}"
    output_has '^pgshim: [A-Za-z_]+ +nccl'
}

on_own_hosts 3 CK_RUN_CASE=forced "$programs/nccl"
for case in mixed free threads; do
    on_own_hosts 2 CK_RUN_CASE=$case "$programs/nccl"
done
on_own_hosts 2 "$TEST_BUILDDIR/tests/shim/pg/device" --path=nccl
on_own_hosts 2 CK_RUN_CASE=end "$programs/late_peer"
on_own_hosts 2 CK_RUN_CASE=calls "$TEST_BUILDDIR/tests/shim/pg/stream_order"
on_own_hosts 2 "$TEST_BUILDDIR/tests/shim/mpi/differential_gpu" --programs=1 --path=any

# With one name for both, they are on one host again.
run_gpu 2 NCCL_HOSTID=same CK_RUN_CASE=refused "$programs/nccl" --reason='no NCCL: ranks share a GPU'
