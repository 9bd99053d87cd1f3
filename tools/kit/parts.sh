# shellcheck shell=bash
# The kit's parts, for tools/kit/run. The tests come from the Makefile's list, so new ones travel.
# shellcheck disable=SC2154 # run sets the variables

# Each test has one part: gpu-tests, python, cpu-large or cpu-tests.
part_of() {
    case $1 in
    python/*) echo python ;;
    gpu/*) echo gpu-tests ;;
    */large.sh | */many.sh) echo cpu-large ;;
    *) grep -Iqs tests/gpu/lib.sh "$source/tests/$1" && echo gpu-tests || echo cpu-tests ;;
    esac
}

# run_test TEST [ARGUMENT...]
run_test() {
    step "$*" "$source/tests/run" "$@"
}

# run_tests_of PART [THE-TEST-OF-THE-SHORT-FORM]
run_tests_of() {
    local test
    for test in $("$source/tests/run" --list); do
        [[ $(part_of "$test") == "$1" && (! $short || $test == "$2") ]] || continue
        run_test "$test"
    done
}

# run_bench KIND RANKS
run_bench() {
    local options=()
    [[ ! $short ]] || options=(--sizes '8,32K' --collectives 'allreduce,bcast' --rounds 1)
    step "bench $*" "$source/tools/kit/bench" "$@" "$results" "${options[@]}"
}

# Sets `counts`: 4, 8 and 16 ranks as far as each gets a CPU, and on a smaller machine all that do.
choose_ranks() {
    local count most=${#cpus[@]}
    counts=("${chosen_ranks[@]}")
    ((${#counts[@]} == 0)) || return 0
    for count in 4 8 16; do
        if ((count <= most)); then
            counts+=("$count")
        else
            record SKIP "$count ranks" "this machine has $most CPUs"
        fi
    done
    ((most < 2 || most >= 16 || most == 4 || most == 8)) || counts+=("$most")
    [[ ! $short ]] || counts=("${counts[@]:0:1}")
}

part_smoke() {
    run_test support/harness
    run_test shim/mpi/collectives 2
    run_test shim/pg/examples
    run_test tools/bench/solver
    run_test gpu/faults
    short=yes run_bench grid 2
}

part_gpu-tests() {
    run_tests_of gpu-tests gpu/one_gpu.sh
}

part_gpu-bench() {
    local count counts=("${chosen_ranks[@]}")
    if [[ ! -e $kit/build/tests/gpu/probe ]]; then
        record SKIP 'all' 'this kit was built without CUDA'
        return
    fi
    ((gpus > 0)) || record SKIP 'the times' 'this machine has no GPU, so only results are checked'
    ((${#counts[@]} > 0)) || counts=(2 4)
    for count in "${counts[@]}"; do
        run_bench staging "$count"
    done
    if ((gpus == 1)); then
        record SKIP 'the times of NCCL' 'this machine has one GPU'
    else
        run_bench nccl $((gpus == 0 ? 2 : gpus))
    fi
}

part_python() {
    run_test python/suite test_torch_cuda.py test_torch_gpu.py
    [[ $short ]] || run_test python/suite . --ignore=test_torch_{cuda,gpu}.py
}

part_cpu-tests() {
    run_tests_of cpu-tests shim/mpi/door.sh
}

part_cpu-large() {
    run_tests_of cpu-large algos/nodes/many.sh
}

part_cpu-ranks() {
    local count
    choose_ranks
    for count in "${counts[@]}"; do
        ((count < 3)) || run_test algos/select/uncrowded "$count"
        run_test shim/mpi/collectives "$count"
        [[ $short ]] || run_test shim/mpi/algorithms "$count"
    done
    [[ $short ]] || ((${#counts[@]} == 0)) || run_test shim/pg/suite "${counts[@]}"
}

part_cpu-bench() {
    local count why
    choose_ranks
    if [[ ! -e $kit/openmpi ]]; then
        record SKIP 'Open MPI' 'this kit was packed without it'
    elif ! why=$("$kit/openmpi/bin/bench" --version 2>&1); then
        record SKIP 'Open MPI' "it does not load here: $why"
    fi
    for count in "${counts[@]}"; do
        run_bench grid "$count"
    done
}

part_cpu-algorithms() {
    local count
    choose_ranks
    for count in "${counts[@]}"; do
        run_bench algorithms "$count"
    done
}
