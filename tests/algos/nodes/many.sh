#!/bin/bash
# 64 ranks give right answers on uneven nodes.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

run_across 6 round-robin 64 "$TEST_BUILDDIR/tests/algos/nodes/placements" --rounds=1
