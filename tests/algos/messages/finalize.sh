#!/bin/bash
# finalize.sh [host]: messages that are pending when MPI_Finalize begins, or start inside it.
# shellcheck source=tests/algos/messages/lib.sh
. "$TEST_SRCDIR/tests/algos/messages/lib.sh"
finalize=$TEST_BUILDDIR/tests/algos/messages/finalize

reported 2 "$finalize" --callback
took_shm Sendrecv

[[ ${1:-} != host ]] || skip "the hosts' MPI_Finalize does not advance the sends that are pending"
reported 2 "$finalize"
unreported 2 "$finalize"
unreported 2 PGSHIM_SINGLE_COPY=0 "$finalize"
unreported 2 "$finalize" --receives
