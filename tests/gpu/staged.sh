#!/bin/bash
# Staged collectives and messages.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"

use_gpus 1
off=(PGSHIM_NCCL=off PGSHIM_HOST_CUDA=off)

run_gpu 3 "${off[@]}" "$programs/staged"
run_gpu 2 "${off[@]}" PGSHIM_CHUNK=4KiB CK_RUN_CASE=datatypes "$programs/staged"
run_gpu 2 "${off[@]}" PGSHIM_ALGORITHM=host CK_RUN_CASE=datatypes "$programs/staged" --path=any
run_gpu 3 "${off[@]}" PGSHIM_CHUNK=4KiB "$programs/staged"
for call in Reduce Allreduce Reduce_scatter Reduce_scatter_block; do
    output_has "MPI_$call +shm .*device-slices"
done
run_gpu 2 "${off[@]}" "$programs/messages"
run_gpu 2 "${off[@]}" PGSHIM_CHUNK=12KiB PGSHIM_PINNED_LIMIT=128KiB "$programs/messages"
by_host=(PGSHIM_MESSAGES=off "$programs/messages" --message-path=host)
run_gpu 2 "${off[@]}" "${by_host[@]}"
# A pool so small that mirrors are pageable, and are copied through its slots.
run_gpu 2 "${off[@]}" PGSHIM_PINNED_LIMIT=128KiB "${by_host[@]}"
run_gpu 2 "${off[@]}" PGSHIM_PINNED_LIMIT=128KiB PGSHIM_ALGORITHM=host "$programs/staged" --path=any
run_gpu 2 "${off[@]}" "$programs/memops"
run_gpu 4 "${off[@]}" "$programs/unrouted"
run_gpu 4 "${off[@]}" PGSHIM_MESSAGES=off "$programs/unrouted" --message-path=host
run_gpu 2 "${off[@]}" "$programs/refused" --file="$scratch/file"
for call in Put Win_create File_write_all Buffer_attach; do
    output_has "pgshim: MPI_$call cannot take device memory"
done
run_gpu 2 PGSHIM_HOST_CUDA=on "$programs/messages" --aware-host
output_has 'MPI_Sendrecv_replace +host .* the host takes GPU buffers'
# A host that says that it takes device buffers, with that support switched off.
driver=$driver:$standins/libopen-pal-standin.so run_gpu 2 PGSHIM_NCCL=off "$programs/messages"

# Two ranks on one GPU.
run_gpu 2 CK_RUN_CASE=sizes "$programs/staged" --device=0
