#!/bin/bash
# Counts beyond 2^31, through shared memory and through the host.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

available=$(awk '/^MemAvailable:/ { print int($2 / 1048576) }' /proc/meminfo)
((available >= 9)) || skip "needs 9 GiB of memory, and $available are free"

run_suite 2 "$TEST_BUILDDIR/tests/shim/pg/large"
run_suite 2 PGSHIM_DISABLE=1 "$TEST_BUILDDIR/tests/shim/pg/large" --path=host
