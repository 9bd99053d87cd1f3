#!/bin/bash
# Where pgshim calls the host, and Intel MPI answers differently from MPICH.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
tests=$TEST_BUILDDIR/tests

run_suite 1 PGSHIM_MESSAGES=off CK_RUN_CASE=transfers "$tests/shim/pg/suite" --message-path=host
succeeds run_plain 2 "$tests/shim/pg/lifecycle" many_live_groups
for ranks in 2 3; do
    run_suite $ranks PGSHIM_SHM_LIMIT=0 "$tests/shim/mpi/operands" --path=host
done

# There is no hook in this host, so a polite wait is a loop of tests.
run_suite 2 PGSHIM_POLITE=on PGSHIM_MESSAGES=off CK_RUN_CASE=completion \
    "$tests/algos/messages/semantics" --path=any --on-host
