#!/usr/bin/env bash
# The example solver's answer depends neither on pgshim nor on the number of ranks.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

solver=$TEST_BUILDDIR/examples/solver

# A plate of one point loses heat to four cold neighbours: 100 / (1 + 4 * 2).
succeeds run_plain 1 "$solver" 1 1
output_has '^temperature 11.111111 '

succeeds run_plain 1 "$solver" 20
answer=$(grep -o '^temperature [0-9.]* ' "$output")
for ranks in 2 5; do
    run_suite "$ranks" "$solver" 20
    output_has "^$answer"
    output_has 'MPI_Allreduce +shm'
done
