#!/bin/bash
# The library is a good guest: silent outside MPI, transparent to a profiler, modest in its exports.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
door=$TEST_BUILDDIR/tests/shim/mpi/door

# The command prints the same with pgshim preloaded, even when a report is asked for.
unchanged() {
    succeeds "$@"
    mv "$output" "$scratch/plain"
    LD_PRELOAD=$preload PGSHIM_REPORT=1 succeeds "$@"
    diff "$scratch/plain" "$output" || fail "preloading changed the output of: $*"
}

unchanged ls -l "$TEST_SRCDIR/tests/shim/mpi"
# shellcheck disable=SC2016 # the inner shell expands it
unchanged bash -c 'ls /proc/$$/fd; ls /proc/$$/task | wc -l; grep -c libmpi /proc/$$/maps; true'
unchanged mpi_job -n 2 echo hello

# With the launcher itself preloaded, the ranks inherit the library.
LD_PRELOAD=$preload succeeds run_plain 2 PGSHIM_REPORT=1 CK_RUN_CASE=warm-up "$door"

# A job that asks for nothing hears nothing.
succeeds run_preloaded 2 CK_RUN_CASE=reported "$door" --path=any
output_lacks pgshim

profiled=LD_PRELOAD=$preload:$TEST_BUILDDIR/tests/shim/mpi/.libs/libprofiler.so
run_suite 2 "$profiled" CK_RUN_CASE=passed-on "$door"
output_has 'profiler: 1 Init, 0 Wait, 2 Allreduce, Finalize'
run_suite 2 "$profiled" CK_RUN_CASE=reported "$door"
output_has 'profiler: 1 Init, [1-9][0-9]* Wait, 0 Allreduce, Finalize'
