#!/bin/bash
# Where pgshim sends through the host, and MPICH 5 answers differently from MPICH 4.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

run_suite 2 PGSHIM_MESSAGES=off CK_RUN_CASE=transfers "$TEST_BUILDDIR/tests/shim/pg/suite" \
    --message-path=host
run_across 2 block 4 "$TEST_BUILDDIR/tests/algos/nodes/across"
run_across 3 round-robin 3 "$TEST_BUILDDIR/tests/algos/nodes/across"
use_nodes 2 block 3
run_suite 3 PGSHIM_ALGORITHM=host CK_RUN_CASE=host-bugs "$TEST_BUILDDIR/tests/shim/mpi/door"
for thread in PGSHIM_PROGRESS_THREAD={on,off}; do
    run_suite 3 "$thread" "$TEST_BUILDDIR/tests/shim/pg/suite" --path=any
done
