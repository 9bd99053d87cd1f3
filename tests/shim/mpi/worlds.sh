#!/bin/bash
# Intercommunicators, and spawned jobs and Sessions where the host has them: Debian's MPICH 4.0.2
# cannot spawn, and Open MPI 4 has no Sessions. tests.conf names what may not be left out.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
worlds=$TEST_BUILDDIR/tests/shim/mpi/worlds

# host_has FEATURE ARGUMENT...: whether the case works without pgshim.
host_has() {
    capture run_plain 1 "$worlds" "${@:2}"
    ((status != 0)) || return 0
    [[ $mpi_features != *$1* ]] || fail_with_output "the host alone fails at $1"
    echo "This host has no $1."
    return 1
}

run_suite 5 "$worlds" inter

# Open MPI's shared memory does not reach another job, so it gets TCP on the loopback interface.
export OMPI_MCA_btl=^openib,ofi,uct OMPI_MCA_btl_tcp_if_include=lo

if host_has spawn can-spawn "$worlds" can-spawn; then
    # Children get the launcher's environment, not their parent's.
    child=(env LD_PRELOAD="$preload" PGSHIM_WARMUP=0 PGSHIM_REPORT_JSON="$scratch/report")
    run_suite 2 "${child[@]:3}" "$worlds" spawn "${child[@]}" "$worlds" spawn
    (($(cat "$scratch"/report{,.*} | grep -c '"ranks": 2') == 2)) || fail "each job has a report"
    for setting in PGSHIM_WARMUP= PGSHIM_TIMEOUT=100; do
        run_suite 1 $setting "$worlds" plain-child env -u LD_PRELOAD "$worlds" plain-child
    done
fi

if host_has Sessions session; then
    run_suite 2 "$worlds" session
    # Intel MPI refuses MPI_Init once a Session is open.
    [[ $mpi_version == Intel* ]] || run_suite 2 "$worlds" session-and-world
fi
