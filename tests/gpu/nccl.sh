#!/bin/bash
# NCCL: forced, chosen by the topology, and ruled out.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

need_nccl
use_gpus 3
run_gpu 3 PGSHIM_NCCL=on CK_RUN_CASE=forced "$programs/nccl"
use_gpus 2
for case in mixed free threads; do
    run_gpu 2 PGSHIM_NCCL=on CK_RUN_CASE=$case "$programs/nccl"
done
run_gpu 2 "$programs/late_peer"
run_gpu 2 PGSHIM_MESSAGES=off "$programs/late_peer"
run_gpu 2 CK_RUN_CASE=refused "$programs/nccl" --device=0 --reason='no NCCL: ranks share a GPU'
run_gpu 2 CK_RUN_CASE=refused PGSHIM_NCCL=off "$programs/nccl"
run_gpu 2 PGSHIM_REPRODUCIBLE=1 PGSHIM_NCCL=on "$programs/plain" sum
output_lacks ' nccl '

use_standins "the machines and the failures are made up"

# Several communicators on one thread, and one on several threads.
for case in free threads; do
    run_gpu 2 STANDIN_OLD_NCCL=1 PGSHIM_NCCL=on CK_RUN_CASE=$case "$programs/nccl"
done
run_gpu 2 STANDIN_OLD_NCCL=1 "$TEST_SRCDIR/tests/gpu/own-host" "$programs/late_peer"
for case in calls failures; do
    run_gpu 2 STANDIN_OLD_NCCL=1 CK_RUN_CASE=$case "$TEST_BUILDDIR/tests/shim/pg/stream_order"
done

# As pip installs it, with a useless file where the loader looks.
touch "$scratch/libnccl.so.2"
mkdir -p "$scratch/nccl/lib"
ln -s "$standins/libnccl.so.2" "$scratch/nccl/lib/"
for place in nccl nccl/lib nccl/lib/libnccl.so.2; do
    LD_LIBRARY_PATH=$scratch:$LD_LIBRARY_PATH run_gpu 2 "PGSHIM_NCCL_LIBRARY=$scratch/$place" \
        "$programs/plain" sum
    output_has 'MPI_Allreduce +nccl'
done
run_gpu 2 "PGSHIM_NCCL_LIBRARY=$scratch/nowhere" "$programs/plain" sum
output_has 'pgshim: rank 0 cannot use NCCL.*nowhere.*PGSHIM_NCCL_LIBRARY'

# chosen RANKS MACHINE LINK [OPTION...]
chosen() {
    run_gpu "$1" CK_RUN_CASE=chosen "HWLOC_XMLFILE=$machines/$2.xml" "$programs/nccl" \
        --link="$3" "${@:4}"
}
chosen 4 nvlink NVLink
chosen 2 pcie NVLink # only NVML knows
STANDIN_FAIL=nvmlInit chosen 2 pcie 'PCIe switch'
chosen 4 pcie 'across packages' --staged-alltoall
run_gpu 2 CK_RUN_CASE=many "HWLOC_XMLFILE=$machines/nvlink.xml" "$programs/nccl"

# refused_by_one REASON NAME=VALUE: rank 1 alone has the setting.
refused_by_one() {
    local rank=(env "LD_PRELOAD=$preload:$driver" PGSHIM_REPORT=1 CK_RUN_CASE=refused)
    local program=("$programs/nccl" --reason="$1")
    succeeds mpi_job -n 1 "${rank[@]}" "${program[@]}" : -n 1 "${rank[@]}" "$2" "${program[@]}"
    output_has "$1"
}
refused_by_one 'no NCCL: some rank lacks the library' "LD_LIBRARY_PATH=$scratch:$LD_LIBRARY_PATH"
refused_by_one 'no NCCL: it failed to start' STANDIN_FAIL=ncclCommInitRankConfig
output_has 'pgshim: rank 1 cannot use NCCL.*ncclCommInitRankConfig failed'
refused_by_one 'no NCCL: it failed to start' STANDIN_FAIL=ncclGroupEnd
output_has 'pgshim: rank 1 cannot use NCCL.*ncclGroupEnd failed'

# The driver comes late, and a later vote notices.
run_gpu 2 "$programs/plain" sum
output_has 'MPI_Allreduce +nccl'
