#!/bin/bash
# The report counts a call's bytes alike on every path and through both doors.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

for setting in PGSHIM_ALGORITHM= PGSHIM_ALGORITHM=host PGSHIM_DISABLE=1; do
    run_suite 2 $setting "$TEST_BUILDDIR/tests/shim/route/bytes"
    for call in MPI_{A,Ia}ll{toall,gatherv} MPI_{S,Is}catter MPI_{Isend,Recv} \
        pg_{alltoall,allgatherv,scatter,isend,recv}; do
        output_has "^pgshim: $call +(shm|host) +2 +80 "
    done
done
