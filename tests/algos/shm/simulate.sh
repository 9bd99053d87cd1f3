#!/bin/bash
# simulate.sh [OPTION...]: the algorithms on simulated nodes of up to 256 ranks. --calls=N draws more
# random calls. With --collective, it prints the counts of one call by each algorithm instead:
#
#   --collective=allreduce --bytes=1048576 --ranks=128 [--placement=blocks|turns|unbound]
#   [--machine='pack:2 numa:4 l3:2 core:8 pu:1' | --machine=FILE.xml]
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

"$TEST_BUILDDIR/tests/algos/shm/simulate" "$@"
