#!/bin/bash
# A message that cannot come is explained, and so is one that pgshim leaves to the host.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
stuck=$TEST_BUILDDIR/tests/shim/faults/stuck
direct=$TEST_BUILDDIR/tests/shim/faults/direct
TEST_TIMEOUT=40

fails run_preloaded 2 PGSHIM_TIMEOUT=1 "$stuck" wrong_tag 1
output_has 'from rank 1 with tag 42; it holds unmatched messages from rank 1 with tag 7 \(8 bytes\), '
output_has 'and 2 more; it holds 1 unmatched message on other communicators; world rank 0 ends'
output_lacks cycle
for way in first_of_many half_an_exchange; do
    fails run_preloaded 2 PGSHIM_TIMEOUT=1 "$stuck" $way 1
    output_has 'waiting for (a message|MPI_Irecv) from rank 1 with tag 42;'
done
fails run_preloaded 4 PGSHIM_TIMEOUT=2 "$stuck" cycle
output_has 'cycle: world rank 1 waits for 2, which waits for 3, which waits for 1;'
for way in through_allreduce through_the_host through_iallreduce of_collectives; do
    fails run_preloaded 3 PGSHIM_TIMEOUT=1 "$stuck" cycle_$way
    output_has 'cycle: world rank 0 waits for 1, which waits for 0;'
done
fails run_preloaded 3 PGSHIM_TIMEOUT=1 "$stuck" cycle_in_waitall 2
output_has 'rank 2 with tag 41 and MPI_Irecv from rank [01] with tag 42; the waits form a cycle'
fails run_preloaded 3 PGSHIM_TIMEOUT=2 "$stuck" no_cycle_in_waitall 2
output_has 'timed out after 2 s waiting for MPI_Irecv from rank 2 with tag 41;'
output_lacks cycle:
fails run_preloaded 20 PGSHIM_TIMEOUT=3 "$stuck" cycle_in_a_wide_waitall
output_has 'cycle: world rank 0 waits for 1, which waits for 0;'
fails run_preloaded 20 PGSHIM_TIMEOUT=3 "$stuck" no_cycle_through_a_started_collective 13
output_has 'timed out after 3 s waiting for MPI_Ibarrier'
output_lacks cycle:
fails run_preloaded 3 PGSHIM_TIMEOUT=1 "$stuck" iallreduce 2
output_has 'waiting for MPI_Iallreduce; its collectives wait for rank 2;'

fails run_preloaded 2 PGSHIM_TIMEOUT=0.4 "$stuck" recv 1 --idup
output_has 'MPI_Recv on solver timed out'

fails run_preloaded 2 "$stuck" skipped_iallreduce 1
output_has 'MPI_Wait on .*: rank 1 has finalized without sending the message'
for way in recv_from_nobody recv_from_a_receiver wait_for_nobody probe_for_nobody; do
    fails run_preloaded 2 "$stuck" "$way" 1
    output_has 'MPI_(Recv|Wait|Probe) on .*: rank 1 has finalized without sending the message'
done
for ranks in 2 3; do
    fails run_preloaded $ranks "$stuck" waitany_for_nobody 1 2
    output_has 'MPI_Waitany on .*: rank 1 has finalized without sending the message'
done
succeeds run_preloaded 3 "$stuck" waitany_for_a_matched_one
# At this level such a wait fails only in a program that has no other thread to end it.
multiple=(MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE OMPI_MPI_THREAD_LEVEL=3)
for way in wait_for_nobody recv_from_anybody; do
    fails run_preloaded 2 "${multiple[@]}" "$stuck" $way 1
    output_has 'MPI_(Wait|Recv) on .* has finalized without sending the message'
done
succeeds run_preloaded 2 "${multiple[@]}" "$stuck" relieved_by_a_thread 1
fails run_preloaded 2 PGSHIM_TIMEOUT=0.4 "${multiple[@]}" "$stuck" relieved_by_a_thread 1
output_has 'timed out .*; rank 1 has finalized;'
fails run_preloaded 2 "$stuck" ssend_to_nobody 1
output_has 'MPI_Ssend on solver: rank 1 has finalized without receiving the message'
succeeds run_preloaded 2 "$stuck" cancel_after_finalize 1

# The shell outlives its rank, so the launcher does not notice the death and end the job itself.
# shellcheck disable=SC2016 # the inner shell expands it
fails run_preloaded 2 bash -c '"$@"; (($? == 137)) && exec sleep 15; exit 1' - "$stuck" dead_sender 1
output_has 'MPI_Recv on solver: rank 1 has died without sending the message'

# takes PATH REASON PROGRAM...: the report says so of MPI_Recv.
takes() {
    succeeds run_preloaded 2 PGSHIM_REPORT=1 "${@:3}"
    output_has "^pgshim: MPI_Recv +$1 .* $2\$"
}
exchange=("$stuck" recv 1 --delay=0)
takes shm point-to-point "${exchange[@]}"
takes host PGSHIM_MESSAGES=off PGSHIM_MESSAGES=off "${exchange[@]}"
takes host 'over PGSHIM_SHM_LIMIT' PGSHIM_SHM_LIMIT=64KiB "${exchange[@]}"
takes host 'some calls go around pgshim' "$direct"
fails run_preloaded 2 PGSHIM_MESSAGES=on "$direct"
output_has 'rank 1 sent its message with tag 42 around pgshim.*PGSHIM_MESSAGES=off'
