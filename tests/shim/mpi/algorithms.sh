#!/bin/bash
# algorithms.sh [RANKS...]: forces each algorithm of the table in turn, with the usual chunks, with
# tiny ones, and with non-temporal stores. Those that join nodes are left to tests/algos/nodes.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
collectives=$TEST_BUILDDIR/tests/shim/mpi/collectives

(($# > 0)) || set -- 3 2 8
algorithms=$("$TEST_BUILDDIR/pgshim-info" --algorithms)
"$TEST_BUILDDIR/pgshim-info" >"$scratch/info"
for algorithm in $algorithms; do
    grep -Eq "^ +$algorithm +shm" "$scratch/info" || continue
    ran=0
    for ranks in 1 "$@"; do
        forced=("$ranks" "PGSHIM_ALGORITHM=$algorithm")
        run_suite "${forced[@]}" "$collectives" --most-bytes=170000
        grep -E "^$algorithm runs [1-9]" "$output" || continue
        run_suite "${forced[@]}" PGSHIM_CHUNK=64 "$collectives" --most-bytes=5000
        if ((ranks == $1)); then
            run_suite "${forced[@]}" PGSHIM_BYPASS_CACHE=on "$collectives" --most-bytes=170000
        fi
        ((++ran))
    done
    ((ran > 0)) || fail "$algorithm never ran"
done
[[ -v ran ]] || fail "no algorithm is listed"
