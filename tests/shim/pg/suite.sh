#!/bin/bash
# suite.sh [RANKS...]: the whole native API, by default on 1 to 8 ranks, with the progress thread and
# without, and on each path.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

suite=$TEST_BUILDDIR/tests/shim/pg/suite

(($# > 0)) || set -- 1 2 3 8
for ranks; do
    run_suite "$ranks" "$suite"
    ((ranks > 3)) || run_suite "$ranks" "$suite" --own-mpi
done
run_suite 3 PGSHIM_PROGRESS_THREAD=off PGSHIM_REPRODUCIBLE=1 "$suite"
# Without the report, messages take their shortest way.
succeeds run_preloaded 3 "$suite" --path=any
run_suite 3 PGSHIM_MESSAGES=off "$suite" --message-path=host
run_suite 1 PGSHIM_DISABLE=1 "$suite" --path=host
run_suite 2 PGSHIM_DISABLE=1 "$suite" --path=host
# With a timeout, the host is given copies of the buffers.
run_suite 3 PGSHIM_ALGORITHM=host PGSHIM_TIMEOUT=100 "$suite" --path=any
run_suite 4 MPIR_CVAR_NUM_CLIQUES=2 "$suite" --path=any
run_suite 2 CK_RUN_CASE=loan PGSHIM_PROGRESS_THREAD=off "$suite" --large-loan
