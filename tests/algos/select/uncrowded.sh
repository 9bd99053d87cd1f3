#!/bin/bash
# uncrowded.sh [RANKS...]: the rules for three or more ranks that have a core each. On any machine,
# PGSHIM_POLITE=off makes the ranks count as such.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/algos/select/uncrowded

(($# > 0)) || set -- 3 4 17
for ranks; do
    run_suite "$ranks" PGSHIM_POLITE=off PGSHIM_KERNEL_COPY=fast "$program"
    grep 'left out' "$output" || true
done
run_suite "$1" PGSHIM_POLITE=off PGSHIM_KERNEL_COPY=slow "$program"
run_suite "$1" PGSHIM_POLITE=off "$TEST_BUILDDIR/tests/shim/mpi/collectives" --most-bytes=170000

# Crowded ranks have other rules, and the program notices.
fails run_preloaded "$1" PGSHIM_REPORT=1 PGSHIM_WARMUP=0 PGSHIM_POLITE=on "$program"
output_has 'took the expected path'
