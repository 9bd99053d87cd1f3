#!/bin/bash
# Every collective at several numbers of ranks, on the algorithms that the rules choose.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

for ranks in 1 2 3 5 8; do
    run_suite $ranks "$TEST_BUILDDIR/tests/shim/mpi/collectives"
done
