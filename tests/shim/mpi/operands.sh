#!/bin/bash
# Reductions whose operands are more than one number, on each algorithm and path that has them.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"
operands=$TEST_BUILDDIR/tests/shim/mpi/operands

for ranks in 1 2 4 5; do
    run_suite $ranks "$operands"
done
# Tiny chunks cut through the elements.
for algorithm in fold split tree; do
    run_suite 3 PGSHIM_ALGORITHM=$algorithm PGSHIM_CHUNK=64 "$operands" --most-bytes=9000
    output_has "MPI_Allreduce +shm .*$algorithm"
done
run_suite 2 PGSHIM_ALGORITHM=split PGSHIM_BYPASS_CACHE=on "$operands"

# Where the rules differ for many ranks.
run_suite 9 CK_RUN_CASE=user "$operands" --path=shm --most-bytes=2048

# As the program called them, and as other calls of the host.
run_suite 3 PGSHIM_SHM_LIMIT=0 "$operands" --path=host
run_suite 3 PGSHIM_SHM_LIMIT=0 PGSHIM_REPRODUCIBLE=1 "$operands" --path=host
use_nodes 2 round-robin 4
run_suite 4 "$operands" --path=any
output_has 'MPI_Allreduce +multi-node'
