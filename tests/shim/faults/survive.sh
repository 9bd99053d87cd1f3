#!/bin/bash
# Failed requests, tight limits, fork, signals, other users and other jobs.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
survive=$TEST_BUILDDIR/tests/shim/faults/survive

for case in requests limits signals private fork; do
    run_suite 3 CK_RUN_CASE=$case "$survive"
done
(($(grep -c 'pgshim: report' "$output") == 1)) || fail_with_output "a child printed a report"
run_suite 3 CK_RUN_CASE=copies PGSHIM_ALGORITHM=single-copy "$survive"
run_suite 2 CK_RUN_CASE=pieces PGSHIM_POLITE=off "$survive"
run_suite 2 CK_RUN_CASE=exchange "$survive"
for skipped in 0 1; do
    run_suite 2 CK_RUN_CASE=early "$survive" --skipped=$skipped
    output_has 'rank (.) has no memory for a message from rank \1 '
done

output=$scratch/other run_suite 2 "$TEST_BUILDDIR/tests/shim/mpi/differential" --seed=1000 &
run_suite 2 "$TEST_BUILDDIR/tests/shim/mpi/differential" --seed=2000
wait $!
