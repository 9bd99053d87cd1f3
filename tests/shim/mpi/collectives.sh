#!/bin/bash
# collectives.sh [RANKS...]: every collective, on the algorithms that the rules choose.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

(($# > 0)) || set -- 1 2 3 5 8
for ranks; do
    run_suite "$ranks" "$TEST_BUILDDIR/tests/shim/mpi/collectives"
done
later=("$TEST_BUILDDIR/tests/shim/mpi/collectives" --nonblocking)
run_suite 2 "${later[@]}"
run_suite 3 PGSHIM_WARMUP= "${later[@]}" --path=shm
run_suite 4 PGSHIM_CHUNK=64 "${later[@]}" --most-bytes=5000
run_suite 5 "${later[@]}" --most-bytes=170000
run_suite 11 "${later[@]}" --most-bytes=1100
run_suite 18 "${later[@]}" --most-bytes=200 --path=any --ragged-path=any
