#!/bin/bash
# The collectives on several nodes of one machine. A small PGSHIM_CHUNK makes short data take many
# rounds.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"
tests=$TEST_BUILDDIR/tests

# Where a suite cannot assert the path of each call, the report must show it.
took_the_path() {
    for call; do
        output_has "^pgshim: $call +multi-node"
        output_lacks "^pgshim: $call +host .*selection rules"
    done
}

run_across 2 block 4 "$tests/shim/mpi/collectives"
took_the_path MPI_{Reduce_scatter,Allgatherv,Alltoallv}
run_across 3 round-robin 5 PGSHIM_CHUNK=2KiB "$tests/shim/mpi/collectives" --most-bytes=9000

run_across 7 round-robin 12 PGSHIM_CHUNK=16KiB "$tests/algos/nodes/placements" --rounds=6
run_across 2 block 9 PGSHIM_CHUNK=16KiB "$tests/algos/nodes/placements" --rounds=6

use_nodes 2 block 3
run_suite 3 PGSHIM_ALGORITHM=host CK_RUN_CASE=host-bugs "$tests/shim/mpi/door"

run_across 5 round-robin 8 "$tests/algos/nodes/across"
use_nodes 3 block 5
run_suite 5 "$always_across" PGSHIM_CHUNK=16KiB "$tests/shim/pg/suite" --path=any --no-user-ops
took_the_path pg_{barrier,broadcast,reduce,allreduce,gather,scatter} \
    pg_{reduce_scatter,allgather,alltoall}{,v}
