#!/bin/bash
# board.sh [RANKSxCALLSxSLOTS...]: has spin check board.pml at these sizes.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

command -v spin >/dev/null || skip "spin is not installed"
cd "$scratch"
cp "$TEST_SRCDIR/tests/core/shm/board.pml" .

# verify RANKSxCALLSxSLOTS OPTIMIZATION [-DBUG]; states are stored as 64-bit hashes.
verify() {
    local ranks calls slots
    IFS=x read -r ranks calls slots <<<"$1"
    succeeds spin "-DRANKS=$ranks" "-DCALLS=$calls" "-DSLOTS=$slots" "${@:3}" -a board.pml
    succeeds cc -w "$2" -DSAFETY -DHC4 -DMEMLIM=8000 pan.c -o pan
    capture ./pan -n -w24
}

(($# > 0)) || set -- 2x3x2 3x2x2 2x2x3 3x1x3
for size; do
    verify "$size" -O1
    output_has 'errors: 0'
    output_lacks 'Search not completed|depth too small'
    grep 'states, stored' "$output"
done

for bug in SLOT_REUSED_EARLY RELEASE_BEFORE_READ; do
    verify 2x1x2 -O0 "-DBUG_$bug"
    output_has 'assertion violated +\(+region'
done
verify 2x3x2 -O0 -DBUG_CELL_REUSED_EARLY
output_has 'assertion violated +\(+region|pan:1: invalid end state'
verify 2x2x2 -O0 -DBUG_READER_LEFT_OUT
output_has 'assertion violated +\(+region'
verify 3x1x2 -O0 -DBUG_SENDER_KEEPS_QUIET
output_has 'pan:1: invalid end state'
verify 3x1x3 -O0 -DBUG_RESULT_RELEASED_EARLY
output_has 'assertion violated +\(+region'
