#!/bin/bash
# collectives.sh [RANKS...]: every collective, on the algorithms that the rules choose.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

(($# > 0)) || set -- 1 2 3 5 8
for ranks; do
    run_suite "$ranks" "$TEST_BUILDDIR/tests/shim/mpi/collectives"
done
