# shellcheck shell=bash
# What every test script sources. tests/run and `make check` set the two directories.
set -euo pipefail

: "${TEST_BUILDDIR:?run this through tests/run}" "${TEST_SRCDIR:?}" "${TEST_TIMEOUT:=120}"
# shellcheck source=tests/support/tests.conf.in
. "$TEST_BUILDDIR/tests.conf"
export TEST_MPIEXEC
library=$TEST_BUILDDIR/.libs/libpgshim.so

# A sanitizer's runtime must be the first library in a process.
sanitizer=$(ldd "$library" 2>/dev/null | awk '/lib[at]san/ { print $3 }' || true)
preload=${sanitizer:+$sanitizer:}$library
if [[ $sanitizer ]]; then
    # UCX patches the functions that the sanitizer wraps.
    export UCX_MEM_EVENTS=no UCX_HANDLE_ERRORS=none UBSAN_OPTIONS=print_stacktrace=1
    export LSAN_OPTIONS=suppressions=$TEST_SRCDIR/tests/support/leaks.txt:print_suppressions=0
    # The host unloads hwloc's plugins, and what they leak can then no longer be told by its stack.
    export HWLOC_PLUGINS_PATH=/nowhere
fi

# The caller's own settings must not change what a test means.
unset "${!PGSHIM_@}"

# Traffic stays on this machine. Open MPI must be told that root and many ranks are fine.
export UCX_TLS=${UCX_TLS:-self,sm} I_MPI_FABRICS=shm OMPI_MCA_btl=${OMPI_MCA_btl:-^tcp,openib,ofi,uct}
export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} # or it spends most of a short job looking for networks
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
output=$scratch/output

# with_fixed_addresses ARRAY: changes the command in it to suit older runtimes of ThreadSanitizer,
# which cannot cope with the widest randomization of addresses.
with_fixed_addresses() {
    local -n words=$1
    ! setarch -R true 2>/dev/null || words=(setarch -R "${words[@]}")
}

# The lowest CPU that this process may run on.
first_cpu() {
    awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*" >&2
    exit 77
}

# mpi_job ARGUMENTS...: mpiexec under a time limit. Use it for jobs whose ranks differ.
mpi_job() {
    local launcher
    read -ra launcher <<<"$TEST_MPIEXEC"
    timeout --foreground --kill-after=5 "$TEST_TIMEOUT" "${launcher[@]}" "$@" </dev/null
}

# run_plain RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]: without a preloaded pgshim.
run_plain() {
    mpi_job -n "$1" env "${@:2}"
}

# run_preloaded RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]: with the library just built.
run_preloaded() {
    run_plain "$1" "LD_PRELOAD=$preload" "${@:2}"
}

# run_suite RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]: preloaded, with the counters on, and with
# every communicator on pgshim's path from its first call. Shows the output only after a failure.
run_suite() {
    succeeds run_preloaded "$1" PGSHIM_REPORT=1 PGSHIM_WARMUP=0 "${@:2}"
}

# Runs a command with stdout and stderr in the file $output and its exit status in $status.
capture() {
    echo "+ $*"
    status=0
    "$@" >"$output" 2>&1 || status=$?
}

fail_with_output() {
    cat "$output" >&2
    fail "$@"
}

succeeds() {
    capture "$@"
    ((status == 0)) || fail_with_output "exit status $status (124 is a hang): $*"
}

# The command must fail by itself, not by the time limit. Open MPI 4.1's mpiexec may crash or hang if
# a rank aborts while another waits in MPI_Finalize, so there the ranks do not wait.
fails() {
    local began=$SECONDS
    OMPI_MCA_async_mpi_finalize=1 capture "$@"
    ((status != 0)) || fail_with_output "should have failed: $*"
    ((SECONDS - began < TEST_TIMEOUT)) || fail_with_output "hung: $*"
}

# Checks of the last command's output against an extended regular expression.
output_has() {
    grep -Eq -- "$1" "$output" || fail_with_output "the output lacks /$1/"
}

output_lacks() {
    ! grep -Eq -- "$1" "$output" || fail_with_output "the output has /$1/"
}
