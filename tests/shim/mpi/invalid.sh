#!/bin/bash
# Invalid arguments give the host's error class through the same handler.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/shim/mpi/invalid

for ranks in 1 2; do
    succeeds run_plain $ranks "$program" --path=any
    grep mistake "$output" >"$scratch/host"
    # Not on stderr, since a launcher may put the report in the middle of a line.
    run_suite $ranks PGSHIM_REPORT=0 "PGSHIM_REPORT_JSON=$scratch/report" "$program"
    grep mistake "$output" | diff "$scratch/host" - || fail "the errors differ from the host's"
done
