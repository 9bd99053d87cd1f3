#!/bin/bash
# A job that would hang ends with a message that says why.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
stuck=$TEST_BUILDDIR/tests/shim/faults/stuck
TEST_TIMEOUT=40

says_once() {
    output_has "^pgshim: $1"
    (($(grep -c '^pgshim: ' "$output") == 1)) || fail_with_output "more than one message"
}

# A timeout that a busy machine does not reach by itself.
limit=PGSHIM_TIMEOUT=1
waiting='timed out after 1 s waiting for'

fails run_preloaded 6 $limit "$stuck" allreduce 2 5
says_once "MPI_Allreduce on solver $waiting ranks 2, 5;"
fails run_preloaded 3 $limit "$stuck" allreduce 2 --first-call
says_once "MPI_Allreduce on solver $waiting rank 2;"
fails run_preloaded 3 $limit "$stuck" logical_or 0
says_once "MPI_Allreduce on solver $waiting rank 0;"
for messages in PGSHIM_MESSAGES={auto,off}; do
    fails run_preloaded 2 $limit "$messages" "$stuck" recv 1
    says_once "MPI_Recv on solver $waiting a message from rank 1 with tag 42;"
    fails run_preloaded 2 $limit "$messages" "$stuck" wait_one 1
    says_once "MPI_Wait $waiting MPI_Irecv from rank 1 with tag 42;"
    fails run_preloaded 2 $limit "$messages" "$stuck" wait_all 1
    says_once "MPI_Waitall $waiting MPI_Irecv from rank 1 with tag 42;"
done

succeeds run_preloaded 4 PGSHIM_TIMEOUT=6 "$stuck" suspension

warn=(PGSHIM_TIMEOUT=0.3 PGSHIM_ON_TIMEOUT=warn)
succeeds run_preloaded 3 "${warn[@]}" "$stuck" allreduce 2 --delay=1
for rank in 0 1; do
    output_has "MPI_Allreduce on solver .* for rank 2; world rank $rank .*last calls.*MPI_Bcast"
done
succeeds run_preloaded 2 "${warn[@]}" "$stuck" recv 1 --delay=1
output_has 'MPI_Recv on solver .* from rank 1 with tag 42; world rank 0 .*last calls.*MPI_Bcast'

# disagree WAY PATTERN: rank 1 makes the odd call, and either rank may be the one to notice.
disagree() {
    fails run_preloaded 2 PGSHIM_WARMUP=0 "$stuck" "$1" 1
    output_has "on solver: (rank 0 called $2, but rank 1 called $3|rank 1 called $3, but rank 0 called $2)"
}
disagree other_collective 'Allreduce of 8 bytes.*' 'Allgather of 8 bytes'
disagree other_size 'Bcast of 128 bytes.*' 'Bcast of 16 bytes.*'
disagree other_root 'Reduce .* with root 0' 'Reduce .* with root 1'
disagree other_op 'Allreduce .*sum\)' 'Allreduce .*max\)'
for ranks in 2 3; do
    run_suite $ranks "$TEST_BUILDDIR/tests/shim/faults/mismatch"
done

fails run_preloaded 2 PGSHIM_WARMUP=0 "$stuck" skipped_call 1
output_has 'MPI_Barrier on solver: rank 1 has freed the communicator'

# The shell outlives its rank, so the launcher does not notice the death and end the job itself.
# shellcheck disable=SC2016 # the inner shell expands it
fails run_preloaded 3 PGSHIM_WARMUP=0 bash -c '"$@"; (($? == 137)) && exec sleep 15; exit 1' - \
    "$stuck" death 2
output_has 'MPI_Barrier on solver: rank 2 has died'

fails mpi_job -n 1 env "LD_PRELOAD=$preload" $limit "$stuck" allreduce : -n 1 "$stuck" allreduce
output_has 'for rank 1, which likely was not preloaded'
