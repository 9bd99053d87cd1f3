#!/bin/bash
# board.sh [RANKSxCALLS...]: has spin check board.pml at these sizes.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

command -v spin >/dev/null || skip "spin is not installed"
cd "$scratch"
cp "$TEST_SRCDIR/tests/core/shm/board.pml" .

# verify RANKSxCALLS OPTIMIZATION [-DBUG]; states are stored as 64-bit hashes.
verify() {
    succeeds spin "-DRANKS=${1%x*}" "-DCALLS=${1#*x}" "${@:3}" -a board.pml
    succeeds cc -w "$2" -DSAFETY -DHC4 -DMEMLIM=8000 pan.c -o pan
    capture ./pan -n -w24
}

(($# > 0)) || set -- 2x3 3x2
for size; do
    verify "$size" -O1
    output_has 'errors: 0'
    output_lacks 'Search not completed|depth too small'
    grep 'states, stored' "$output"
done

for bug in SLOT_REUSED_EARLY RELEASE_BEFORE_READ; do
    verify 2x1 -O0 "-DBUG_$bug"
    output_has 'assertion violated +\(+region'
done
verify 2x3 -O0 -DBUG_CELL_REUSED_EARLY
output_has 'assertion violated +\(+region|pan:1: invalid end state'
verify 2x2 -O0 -DBUG_READER_LEFT_OUT
output_has 'assertion violated +\(+region'
verify 3x1 -O0 -DBUG_SENDER_KEEPS_QUIET
output_has 'pan:1: invalid end state'
