#!/bin/bash
# Messages over 2 GiB between nodes.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

awk '/^MemAvailable/ { exit $2 < 5 * 1024 * 1024 }' /proc/meminfo || skip "needs 5 GiB of memory"
use_nodes 2 block 2
run_suite 2 "$always_across" CK_RUN_CASE=large "$TEST_BUILDDIR/tests/shim/mpi/door" --path=multi-node
