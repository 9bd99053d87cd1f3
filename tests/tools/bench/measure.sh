#!/usr/bin/env bash
# pgshim-bench measures what it says it does. No time is compared with anything.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

bench=("$TEST_BUILDDIR/pgshim-bench" --rounds 1 --time 0.1ms)

# One contender is pgshim's engine and the other never passes through pgshim.
succeeds run_plain 2 PGSHIM_REPORT=1 "${bench[@]}" --sizes 8,40K --save "$scratch/samples"
output_has '^pgshim: \[17/17\] reduce_scatter_block 40KiB$'
output_has '^geometric mean of 17: '
for call in Barrier Bcast Reduce Allreduce Gather Scatter Allgather Alltoall Reduce_scatter_block; do
    output_has "MPI_$call +shm"
done
for contender in pgshim host; do
    (($(grep -c "^$contender " "$scratch/samples") == 17)) || fail "samples of $contender are missing"
done

succeeds run_plain 3 "${bench[@]}" --alone mine --memory mpi --sizes 12,5K --quiet
output_has 'size +mine$'
output_has '^alltoall +5KiB +[0-9.]+$'
output_lacks '^pgshim: \['

succeeds run_plain 2 "${bench[@]}" --sweep --collectives Bcast --alone mine
output_has '^bcast +1536B '
output_lacks allreduce

succeeds run_plain 2 "${bench[@]}" --messages --sizes 8,40K
output_has '^pgshim: \[14/14\] window 40KiB$'
output_has '^geometric mean of 14: .*; of 7 up to 1KiB: .*; worst: '

# The third rank has no partner.
succeeds run_plain 3 "${bench[@]}" --messages --alone mine --memory mpi --sizes 72 \
    --patterns probe,persistent,strided,window
output_has '^strided +72B +[0-9.]+$'
output_lacks halo

succeeds run_plain 2 PGSHIM_REPORT=1 "${bench[@]}" --second-grid --sizes 8,40K
output_has '^pgshim: \[16/16\] maxloc 40KiB$'
output_has '^geometric mean of 16: '
for call in Alltoallw Scan Allreduce; do
    output_has "MPI_$call +shm"
done
succeeds run_plain 3 "${bench[@]}" --second-grid --alone mine --sizes 72
output_has '^neighbor +72B +[0-9.]+$'

succeeds run_plain 2 PGSHIM_REPORT=1 "${bench[@]}" --datatypes --sizes 4,40K
output_has '^particles +32B '
output_has '^geometric mean of 10: '
output_has 'MPI_Sendrecv +shm'

# pgshim would leave the messages of a program with such imports to the host.
program=$TEST_BUILDDIR/.libs/pgshim-bench
[ -x "$program" ] || program=${bench[0]}
succeeds nm --dynamic --undefined-only "$program"
output_has ' MPI_Isend'
output_lacks ' PMPI_(I?[Ss]end|I?[Rr]ecv|I?[Pp]robe|Wait|Test|Start|Request_free)'

fails run_plain 2 "${bench[@]}" --save "$scratch/none/samples"
output_has 'cannot write .*none/samples'
output_lacks 'geometric mean'

succeeds run_plain 2 "${bench[@]}" --overheads
output_has '^dup\+allreduce\+free .* ns .*%$'
output_has '^testany-pending .* ns .*%$'
output_has '^posted/10000 .* ns .*%$'
output_has '^unexpected/10000 .* ns .*%$'
output_has '^any-source/10000 .* ns .*%$'
output_has '^init '

succeeds run_plain 2 "${bench[@]}" --native --sizes 12,40K
output_has '^isend\+irecv +40KiB .* ns .*%$'

if (($(nproc) > 1)); then
    succeeds run_plain 2 "${bench[@]}" --limits --sizes 4K
    output_has '^line_round_trip +[0-9.]+$'
    output_has '^memcpy_from_peer +4KiB +[0-9.]+ +[0-9.]+$'
fi
fails run_plain 1 "${bench[@]}" --limits
output_has 'needs two or more ranks'

wrong=${sanitizer:+$sanitizer:}$TEST_BUILDDIR/tests/tools/bench/.libs/libwrong.so
fails run_plain 2 "LD_PRELOAD=$wrong" "${bench[@]}" --collectives alltoall --sizes 1K
output_has 'wrong result from pgshim: alltoall of 256 floats gave rank [01] [0-9]+ at 511'
fails run_plain 2 "LD_PRELOAD=$wrong" "${bench[@]}" --messages --patterns sendrecv --sizes 1K
output_has 'wrong result from pgshim: sendrecv gave rank [01] .* at word 127 of 128'
fails run_plain 2 "LD_PRELOAD=$wrong" "${bench[@]}" --messages --patterns strided --sizes 1K
output_has 'wrong result from pgshim: strided overwrote the gap at word 1 of 256'
fails run_plain 2 "LD_PRELOAD=$wrong" "${bench[@]}" --second-grid --patterns scan --sizes 1K
output_has 'wrong result from pgshim: scan gave rank [01] .* at word 127 of 128'
fails run_plain 2 "LD_PRELOAD=$wrong" "${bench[@]}" --datatypes --sizes 1K
output_has 'wrong result from pgshim: particles gave rank [01] another value at byte 8 of '
