#!/bin/bash
# Messages over 2 GiB.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

free_kib=$(awk '/^MemAvailable/ { print $2 }' /proc/meminfo)
((free_kib > 5 << 20)) || skip "this needs 5 GiB of free memory"
run_suite 2 CK_RUN_CASE=large "$TEST_BUILDDIR/tests/shim/mpi/door"
