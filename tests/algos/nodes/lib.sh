# shellcheck shell=bash
# Makes the jobs of tests/support/lib.sh span several nodes.
# shellcheck source=tests/support/lib.sh
[[ -v scratch ]] || . "$TEST_SRCDIR/tests/support/lib.sh"

one_node_launcher=$TEST_MPIEXEC
one_node_preload=$preload

# For run_suite: every size of every collective that has a multi-node algorithm takes it under this
# setting, and a suite with these options asserts so.
always_across=PGSHIM_TUNING=$TEST_SRCDIR/tests/algos/nodes/every.tuning
expect_across=(--path=multi-node --ragged-path=any)

# use_hosts RANKS,RANKS,... [LAUNCHER-OPTION...]: later jobs run on separate hosts, joined by TCP.
use_hosts() {
    capture "$TEST_SRCDIR/tests/algos/nodes/on-hosts" 1 true
    ((status != 77)) || skip "on this machine, $(<"$output")"
    TEST_MPIEXEC="$TEST_SRCDIR/tests/algos/nodes/on-hosts $1 $one_node_launcher ${*:2}"
    preload=$one_node_preload:$TEST_BUILDDIR/tests/algos/nodes/.libs/libnodisconnect.so
}

# use_nodes COUNT block|round-robin RANKS: later jobs of that many ranks are dealt to COUNT nodes.
# MPICH can pretend that a machine is several; for other MPIs the nodes are separate hosts.
use_nodes() {
    if [[ $($one_node_launcher --version 2>&1) == HYDRA* ]]; then
        export MPIR_CVAR_NUM_CLIQUES=$1 MPIR_CVAR_CLIQUES_BY_BLOCK=0
        [[ $2 != block ]] || MPIR_CVAR_CLIQUES_BY_BLOCK=1
        return
    fi
    local node sizes=() mapping=slot
    for ((node = 0; node < $1; node++)); do
        sizes+=($((($3 + $1 - 1 - node) / $1)))
    done
    [[ $2 == block ]] || mapping=node
    use_hosts "$(IFS=, && echo "${sizes[*]}")" --map-by "$mapping"
}

# run_across COUNT block|round-robin RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]
run_across() {
    echo "$3 ranks on $1 nodes, by $2:"
    use_nodes "$1" "$2" "$3"
    run_suite "$3" "$always_across" "${@:4}" "${expect_across[@]}"
}
