#!/bin/bash
# The GPU parts of pgshim-info and pgshim-bench, and the CUDA example.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

info=$TEST_BUILDDIR/pgshim-info
bench=$TEST_BUILDDIR/pgshim-bench

succeeds "$info" --gpus "$machines/nvlink.xml"
output_has 'GPU 3 +NVLink +NVLink +NVLink +same GPU'
output_has 'Choice for 4 ranks, worst link: NVLink'
output_has 'allreduce +from 1 +staged +too small'
output_has 'from [0-9]+KiB +nccl +NCCL is faster \(NCCL [0-9.]+ us, staging [0-9.]+ us\)'
succeeds "$info" --gpus "$machines/pcie.xml"
output_has 'GPU 0 +same GPU +PCIe switch +same package +across packages'
output_has 'Choice for 4 ranks, worst link: across packages'
output_has 'staged +staging is faster'
succeeds "$info" --gpus "$machines/shared.xml"
output_has 'allreduce +from 1 +staged +ranks share a GPU'
succeeds env PGSHIM_NCCL=off "$info" --gpus "$machines/nvlink.xml"
output_lacks ' nccl '
fails "$info" --gpus "$scratch/missing.xml"
output_has 'pgshim: hwloc cannot read .*missing.xml'

# hwloc learns of NVLink from its nvml plugin, which nothing else needs.
ln -s "$standins/libhwloc-nvml.so" "$scratch/hwloc_nvml.so"
if HWLOC_PLUGINS_PATH=$scratch HWLOC_PLUGINS_VERBOSE=1 "$info" 2>&1 | grep 'hwloc_nvml' >/dev/null; then
    succeeds env "HWLOC_PLUGINS_PATH=$scratch" "$info" --gpus
    output_has 'nvml component was asked'
else
    echo "This hwloc was built without plugins."
fi

if ((real_gpus > 0)); then
    use_gpus 1
    succeeds run_plain 2 "$bench" --device --sizes 1M --rounds 1
    output_has 'copy\+mpi'
    if [[ -x $TEST_BUILDDIR/examples/cuda_allreduce ]]; then
        run_gpu 2 "$TEST_BUILDDIR/examples/cuda_allreduce"
        output_has 'rank 1: 0 of'
    fi
fi
use_standins "pgshim-bench must refuse them"
fails run_plain 2 "$bench" --device
output_has 'stand-in, whose times mean nothing; all [23] contenders gave right results'
output_lacks 'copy\+mpi'
