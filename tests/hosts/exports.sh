#!/bin/bash
# The library exports what exports.txt lists. That is a build for MPICH 4; any other may lack the
# calls of MPI 4, and has its own Fortran names, which fortran.sh checks.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
export LC_ALL=C
list=$TEST_SRCDIR/tests/hosts/exports.txt

nm -D --defined-only "$TEST_LIBRARY" | awk '{ print $3 }' | sort >"$scratch/exports"
capture diff "$list" "$scratch/exports"
if ! grep -q 'define PGS_ABI "mpich"' "$TEST_BUILDDIR/config.h" ||
    ! grep -q '^MPI_Send_c$' "$scratch/exports"; then
    sed -i -E '/^. mpi_/d; /^< MPI_(.*_c|.*_init|Isendrecv.*)$/d' "$output"
fi
output_lacks '^[<>]'
