#!/bin/bash
# The library exports what exports.txt lists. That is a build for MPICH 4; any other may lack the
# calls of MPI 4, and has its own Fortran names, which fortran.sh checks.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
export LC_ALL=C
list=$TEST_SRCDIR/tests/shim/exports.txt

nm -D --defined-only "$library" | awk '{ print $3 }' | sort >"$scratch/exports"
capture diff "$list" "$scratch/exports"
if ! grep -q 'define PGS_ABI "mpich"' "$TEST_BUILDDIR/config.h" ||
    ! grep -q '^MPI_Send_c$' "$scratch/exports"; then
    sed -i -E '/^. mpi_/d; /^< MPI_(.*_c|.*_init|Isendrecv.*)$/d' "$output"
fi
# The queries come with CUDA, and one only on MPICH; MPI 4.1 has more forms of Request_get_status.
sed -i -E '/^< MPIX_GPU_query_support$/d; /^> (MPI_R|mpi_r)equest_get_status_(all|any|some)/d' "$output"
sed -i -E '/^> MPI_(Comm|Session)_attach_buffer/d' "$output" # MPI 4.1
grep -q 'define PGS_HAVE_CUDA' "$TEST_BUILDDIR/config.h" || sed -i '/^< MPIX_Query_cuda/d' "$output"
output_lacks '^[<>]'
