# shellcheck shell=bash
# What the GPU test scripts source, in place of tests/support/lib.sh.
# shellcheck source=tests/support/lib.sh
declare -F run_suite >/dev/null || . "$TEST_SRCDIR/tests/support/lib.sh"

programs=$TEST_BUILDDIR/tests/gpu
machines=$TEST_SRCDIR/tests/gpu/machines
standins=$programs/standin/.libs
system_path=${LD_LIBRARY_PATH:-}
[[ -x $programs/probe ]] || skip "this build has no CUDA"
real_gpus=$("$programs/probe")
export machines

# The stand-in driver is loaded from the start, as a real one is found through its device file.
use_standins() {
    echo "On the stand-ins${1:+: $1}"
    export LD_LIBRARY_PATH=$standins${system_path:+:$system_path}
    driver=$standins/libcuda.so.1
}

# use_gpus COUNT: real ones if the machine has that many, and the stand-ins otherwise.
use_gpus() {
    if ((real_gpus >= $1)); then
        echo "On real GPUs"
        export LD_LIBRARY_PATH=$system_path
        driver=libcuda.so.1
    else
        use_standins "this machine has $real_gpus of the $1 GPUs needed"
    fi
}

# run_gpu RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]: run_suite with the driver loaded.
run_gpu() {
    run_suite "$1" "LD_PRELOAD=$preload:$driver" "${@:2}"
}

need_nccl() {
    [[ -e $standins/libnccl.so.2 ]] || skip "this build has no NCCL"
}
