#!/bin/bash
# large_node.sh [all]: 64 real ranks, and 100 communicators. With `all`, the suites of collectives,
# messages and the native API run on the 64 ranks too, which takes minutes.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/algos/shm/large_node

# The built-in rules would choose these only if each rank had a core.
cat >"$scratch/rules" <<'END'
pgshim-tuning 1
barrier,allreduce bytes=0-256 algorithm=tree
reduce,allreduce,reduce_scatter,reduce_scatter_block bytes=257- algorithm=chain
bcast algorithm=relay
END
on_64=(64 "PGSHIM_TUNING=$scratch/rules")

run_suite 3 CK_RUN_CASE=communicators "$program"
grep 'KiB for each rank' "$output"
run_suite "${on_64[@]}" CK_RUN_CASE=ranks "$program"

if [[ ${1-} == all ]]; then
    TEST_TIMEOUT=3600
    run_suite "${on_64[@]}" "$TEST_BUILDDIR/tests/shim/mpi/collectives" --most-bytes=5000 \
        --ragged-path=any
    run_suite 64 "$TEST_BUILDDIR/tests/shim/mpi/collectives" --most-bytes=5000 --ragged-path=any
    run_suite 64 "$TEST_BUILDDIR/tests/algos/messages/semantics"
    # On so many ranks, the rules give long scans and user ops to the host.
    run_suite 64 "$TEST_BUILDDIR/tests/shim/mpi/differential" --programs=1 --path=any
    run_suite 64 "$TEST_BUILDDIR/tests/shim/pg/suite" --path=any
fi
