#!/bin/bash
# A receive count that is larger than what is sent, on every path.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"
roomy=$TEST_BUILDDIR/tests/shim/route/roomy

names_mismatches() {
    run_suite 2 "$@"
    output_has 'MPI_Bcast on .*(must make the same call|must be equal|with the same size)'
}

# tuning RULE...: a setting under which the sizes of the odd call take different paths.
tuning() {
    printf '%s\n' 'pgshim-tuning 1' "$@" >"$scratch/tuning"
    echo "PGSHIM_TUNING=$scratch/tuning"
}

run_suite 2 PGSHIM_WARMUP= "$roomy" --cold
names_mismatches "$roomy"
names_mismatches "$(tuning 'all bytes=1KiB- algorithm=host')" "$roomy"

use_nodes 2 block 2
across=('bcast algorithm=nodes-bcast' 'gather algorithm=nodes-gather' 'scatter algorithm=nodes-scatter')
names_mismatches "$(tuning "${across[@]}")" PGSHIM_CHUNK=64 "$roomy" --piece=64
names_mismatches "$(tuning 'all bytes=1KiB- algorithm=host' "${across[@]}")" "$roomy"
