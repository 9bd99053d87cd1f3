#!/usr/bin/env bash
# pgshim-bench --tune reaches the algorithms, and writes a file that the library loads.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

file=$scratch/tuning.conf
tune=("$TEST_BUILDDIR/pgshim-bench" --rounds 1 --time 0.1ms --quiet --tune)

succeeds run_plain 2 "${tune[@]}" "$file" --sizes 8,300K
for contender in built-in eager stream split single-copy host; do
    output_has "^ +size.* $contender "
done
output_has "wrote [0-9]+ rules? for 2 ranks"

echo 'allreduce ranks=3 algorithm=host' >>"$file"
succeeds run_plain 2 "${tune[@]}" "$file" --collectives allreduce --sizes 8
run_suite 3 "PGSHIM_TUNING=$file" "$TEST_BUILDDIR/examples/solver" 1
output_has 'MPI_Allreduce +host'

echo 'precious' >"$scratch/notes"
fails run_plain 2 "${tune[@]:0:${#tune[@]}-1}" --tune="$scratch/notes"
output_has 'will not replace'
[ "$(cat "$scratch/notes")" = precious ] || fail "--tune changed a file of another kind"

fails run_plain 2 "${tune[@]}" "$scratch/none/tuning.conf"
output_has 'none/tuning.conf'
