#!/bin/bash
# The report's table, its JSON and the trace.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
app=$TEST_BUILDDIR/tests/core/report/report_app
cd "$scratch" || fail "no scratch directory"
files=(PGSHIM_REPORT_JSON=report.json PGSHIM_TRACE=trace.json)

check_files() {
    succeeds python3 "$TEST_SRCDIR/tests/core/report/report_files.py" report.json trace.json "$@"
}

run_suite 5 "${files[@]}" "$app" 10
output_has '^pgshim: MPI_Allreduce +shm +50 +400 +[0-9]+\.[0-9]{6}  [a-z]'
output_has '^pgshim: waited [0-9.]+ s for late ranks; rank 1 was late most'
output_has '^pgshim: communicator "a\\"\},\\\\ %s%n\\u000a\\u001b\[2J caf'
(($(grep -c '^pgshim: MPI_Allreduce' "$output") == 1)) || fail_with_output "more than one table"
(($(grep -avc '^pgshim: \|^peak' "$output") == 0)) || fail_with_output "a stray line"
check_files 5 10 200000

# Files alone print nothing, and replace longer ones.
succeeds run_preloaded 2 PGSHIM_WARMUP=0 "${files[@]}" "$app" 1
output_lacks pgshim
check_files 2 1 200000

# The host's lines give the reason.
succeeds run_preloaded 2 PGSHIM_REPORT=1 PGSHIM_WARMUP=1 "$app" 10
output_has '^pgshim: MPI_Bcast +host +2 +16 +[0-9.]+  new communicator$'
output_has '^pgshim: MPI_Bcast +shm +4 +32 +[0-9.]+  point-to-point$'

# Unbounded, the longer trace would take 22 MB more on each rank.
peaks=()
for calls in 2000 400000; do
    succeeds run_preloaded 2 PGSHIM_WARMUP=0 PGSHIM_TRACE_CALLS=1000 "${files[@]}" "$app" $calls
    output_has '^pgshim: the trace lacks the [0-9]+ earliest calls'
    peaks+=("$(sed -n 's/^peak KiB //p' "$output")")
    check_files 2 $calls 1000
done
((peaks[1] - peaks[0] < 8000)) || fail "memory grew from ${peaks[0]} to ${peaks[1]} KiB"

# On simulated nodes (MPICH only), the ranks compare their clocks.
succeeds run_preloaded 4 MPIR_CVAR_NUM_CLIQUES=2 PGSHIM_WARMUP=0 "${files[@]}" "$app" 5
check_files 4 5 200000

# A stream keeps what the job's log holds. A file in a folder named fd is no stream.
mkdir fd
echo earlier | tee log >fd/1
succeeds run_preloaded 1 PGSHIM_REPORT_JSON=/dev/stdout PGSHIM_TRACE=./fd/1 \
    sh -c 'exec "$@" >>log' - "$app" 1
succeeds cat log
output_has '^earlier$'
output_has MPI_Allreduce
fails grep earlier fd/1

# A file that cannot be written costs the job nothing.
succeeds run_preloaded 2 PGSHIM_TRACE=nowhere/trace.json PGSHIM_REPORT_JSON=/dev/full "$app" 1
output_has 'PGSHIM_TRACE is ignored: cannot write nowhere/trace.json: No such file'
output_has '/dev/full is incomplete: No space left'
succeeds run_preloaded 2 PGSHIM_TRACE=./one.json PGSHIM_REPORT_JSON=one.json "$app" 1
output_has 'PGSHIM_TRACE is ignored: PGSHIM_REPORT_JSON names the same file'
fails grep traceEvents one.json
