#!/bin/bash
# pgshim leaves descriptors, floating-point modes, stacks, signals and errno to the program.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
process=$TEST_BUILDDIR/tests/shim/mpi/process
cd "$scratch" || fail "no scratch directory"
files=(PGSHIM_REPORT_JSON=pgshim.json PGSHIM_TRACE=pgshim.trace)

run_suite 2 CK_RUN_CASE=descriptors "${files[@]}" "$process"
output_lacks warning
for file in pgshim.json pgshim.trace; do
    grep -q MPI_Allreduce $file || fail "$file was not written"
done

for case in floats stack errno; do
    run_suite 2 CK_RUN_CASE=$case PGSHIM_POLITE=off "$process"
    run_suite 2 CK_RUN_CASE=$case PGSHIM_POLITE=on PGSHIM_TIMEOUT=100.1 "$process"
done
run_suite 2 CK_RUN_CASE=thread "$process"
run_suite 2 CK_RUN_CASE=pipe "$process"

succeeds run_plain 2 "LD_PRELOAD=$sanitizer" "$process" --print-states --path=any
grep ^after "$output" >plain
run_suite 2 PGSHIM_TIMEOUT=100.1 "${files[@]}" "$process" --print-states
grep ^after "$output" | diff plain - || fail "pgshim changed the state of the process"
