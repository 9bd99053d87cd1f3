#!/bin/bash
# Device buffers on a communicator that spans nodes.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

use_standins "the test reads their log"
use_nodes 2 block 3
off=(PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off)

run_gpu 3 "${off[@]}" CK_RUN_CASE=alltoall "$programs/pipeline" --path=multi-node
output_has 'MPI_Alltoallv +multi-node .*device-pipeline'
for case in sizes datatypes memory; do
    run_gpu 3 "${off[@]}" PGSHIM_CHUNK=16KiB CK_RUN_CASE=$case "$programs/staged" --path=any
    output_has device-pipeline
    output_has 'MPI_Allgather +multi-node .*device-slices'
    [[ $case == memory ]] || output_has 'MPI_Alltoall +host .*device-slices' # in place
done
output_has 'MPI_Allreduce +multi-node .*device-slices'
run_gpu 3 "${off[@]}" PGSHIM_CHUNK=32KiB CK_RUN_CASE=pipeline "$programs/faults"
output_has 'could not read its device buffer'
# The ranks of the NCCL stand-in meet in shared memory, so it spans simulated nodes only.
if [[ -e $standins/libnccl.so.2 && -v MPIR_CVAR_NUM_CLIQUES ]]; then
    run_gpu 3 CK_RUN_CASE=chosen "$programs/nccl" --link='across nodes'
fi

# Only large calls vote, and a receiver with too much room must not be the only one.
roomy=$TEST_BUILDDIR/tests/shim/route/roomy
use_nodes 2 block 2
run_gpu 2 "$roomy"
output_has 'MPI_Bcast on .*must be equal'
