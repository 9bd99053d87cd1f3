#!/bin/bash
# Where membarrier kills a process, turning the messages off must be enough, through both doors.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
filter=$TEST_BUILDDIR/tests/shim/faults/filter
solver=$TEST_BUILDDIR/examples/solver
native=$TEST_BUILDDIR/examples/shuffle

ulimit -c 0
"$filter" true || skip "this machine has no seccomp filters"
succeeds run_plain 2 "$solver" 1
capture run_plain 2 "$filter" "$solver" 1
((status == 0)) || skip "the MPI on this machine calls membarrier itself"

fails run_preloaded 2 "$filter" "$solver" 1
for setting in PGSHIM_MESSAGES=off PGSHIM_DISABLE=1; do
    succeeds run_preloaded 2 "$setting" "$filter" "$solver" 1
    succeeds run_plain 2 "$setting" "$filter" "$native"
done
