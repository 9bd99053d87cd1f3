#!/bin/bash
# The short run on another host: every collective, and the polls after one, on the host that
# tests.conf names.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

run_suite 2 "$TEST_BUILDDIR/tests/shim/mpi/collectives"
output_has "^pgshim: report: .* of $mpi_version"
run_suite 3 "$TEST_BUILDDIR/tests/shim/mpi/collectives" --most-bytes=5000
run_suite 2 CK_RUN_CASE=arrivals "$TEST_BUILDDIR/tests/shim/mpi/door"
for case in nonblocking neighborhood; do
    run_suite 2 CK_RUN_CASE=$case "$TEST_BUILDDIR/tests/shim/mpi/door"
done
