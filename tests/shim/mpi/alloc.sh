#!/bin/bash
# MPI_Alloc_mem returns the host's memory, unless the program or a setting asks for shared memory.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
alloc=$TEST_BUILDDIR/tests/shim/mpi/alloc

run_suite 2 "$alloc"
output_has '^pgshim: warning: MPI_Alloc_mem ignores pgshim_shared=perhaps; it takes true or false'
run_suite 3 PGSHIM_SHARED_ALLOC_MEM=1 "$alloc" --shared
