#!/bin/bash
# A job that does not reach MPI_Finalize leaves what it had, and ends as it would without a report.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"

go_once_saved() {
    local deadline=$((SECONDS + TEST_TIMEOUT))
    until python3 "$here/figures.py" stuck 2>/dev/null || ((SECONDS > deadline)); do sleep 0.3; done
    cp run.json stuck.json
    touch go
}

# end_by HOW: rank 1 does that once a snapshot shows rank 0 in the barrier.
end_by() {
    rm -f go run.json trace.json
    go_once_saved &
    capture scene 2 PGSHIM_REPORT=1 PGSHIM_TRACE=trace.json -- ending "$1"
    wait $!
}

end_by term
((status != 0)) || fail_with_output "the job has survived SIGTERM"
expect cut_short
succeeds pgshim_report stuck.json
output_has 'was killed'
output_has '^In MPI_Barrier, for up to .*: rank 0\.$'
output_has '^Outside MPI: rank 1\.$'

end_by abort
((status != 0)) || fail_with_output "the job has survived MPI_Abort"
output_has '^pgshim: MPI_Allreduce +shm +200 '
expect cut_short MPI_Abort

end_by exit
((status != 0)) || fail_with_output "the exit status is lost"
expect cut_short 'exit without MPI_Finalize'

rm go run.json
fails scene 2 PGSHIM_TRACE=trace.json PGSHIM_TIMEOUT=2 -- ending never
output_has "waiting for rank 1; .* it is on $HOSTNAME; rank 1 is on $HOSTNAME\$"
expect cut_short 'MPI_Barrier on MPI_COMM_WORLD timed out'

# The program's own handler gets the signal. The whole report replaces the snapshots, and the parts
# go, also those that the killed jobs have left.
end_by handler
((status == 0)) || fail_with_output "exit status $status"
expect finished
[[ ! -e run.json.parts ]] || fail "left behind: $(ls run.json.parts)"

# An earlier job's files do not pass for those of a job that ends before its first snapshot.
echo earlier | tee run.json >trace.json
fails scene 2 PGSHIM_TRACE=trace.json -- ending term
fails grep earlier run.json trace.json

# Snapshots that cannot be saved get one warning. No name reaches the terminal raw.
rm go
touch blocked.json.parts
fails scene 2 PGSHIM_REPORT_JSON=blocked.json PGSHIM_TRACE=trace.json PGSHIM_TIMEOUT=1 -- ending odd-name
output_has ' on café\?\?\[2J\?\?\? timed out'
output_has 'may leave no report .* cannot write .*/blocked.json.parts/.*: Not a directory'
(($(grep -c 'may leave no report' "$output") == 1)) || fail_with_output "not one warning"
touch go

# Without a file, the rank that ends the job prints its own figures.
fails scene 2 PGSHIM_REPORT=1 PGSHIM_REPORT_JSON= -- ending abort
((status == 42)) || fail_with_output "MPI_Abort gave status $status"
output_has 'rank 1 ends the job early \(MPI_Abort\), so this is what 1 of 2 ranks had'
output_has '^pgshim: MPI_Allreduce +shm +100 '
