#!/bin/bash
# The short run across nodes, for another host that can pretend to have several.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

run_across 2 block 4 "$TEST_BUILDDIR/tests/algos/nodes/across"
run_across 3 round-robin 3 "$TEST_BUILDDIR/tests/algos/nodes/across"
use_nodes 2 block 3
run_suite 3 PGSHIM_ALGORITHM=host CK_RUN_CASE=host-bugs "$TEST_BUILDDIR/tests/shim/mpi/door"
