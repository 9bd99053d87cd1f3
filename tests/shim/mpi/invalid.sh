#!/bin/bash
# Invalid arguments give the host's error class through the same handler.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/shim/mpi/invalid

for ranks in 1 2; do
    succeeds run_plain $ranks "$program" --path=any
    grep mistake "$output" >"$scratch/host"
    run_suite $ranks "$program"
    grep mistake "$output" | diff "$scratch/host" - || fail "the errors differ from the host's"
done
