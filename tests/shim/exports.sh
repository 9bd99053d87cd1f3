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
    sed -i -E '/^. mpi_/d; /^< MPI_(.*_c|.*_init|Isendrecv.*|Comm_idup_with_info)$/d' "$output"
    sed -i -E '/^< MPI_(Request_get_status_.*|(Comm|Session)_attach_buffer)$/d' "$output"
fi
sed -i -E '/^> MPI_(Request|Message)_(c2f|f2c|toint|fromint)$/d' "$output" # handles that are pointers
# The queries come with CUDA, and one only on MPICH.
sed -i -E '/^< MPIX_GPU_query_support$/d' "$output"
grep -q 'define PGS_HAVE_CUDA' "$TEST_BUILDDIR/config.h" || sed -i '/^< MPIX_Query_cuda/d' "$output"
output_lacks '^[<>]'
