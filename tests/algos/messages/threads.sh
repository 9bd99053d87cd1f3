#!/bin/bash
# threads.sh [host]: messages under MPI_THREAD_MULTIPLE, from one thread and from several.
# shellcheck source=tests/algos/messages/lib.sh
. "$TEST_SRCDIR/tests/algos/messages/lib.sh"

unreported 2 MALLOC_PERTURB_=165 "$semantics" --threads
reported 2 CK_RUN_CASE=threads PGSHIM_SINGLE_COPY=0 "$semantics" --threads
((${#settings[@]})) || run_suite 2 "$TEST_BUILDDIR/tests/algos/messages/reused_handle"
