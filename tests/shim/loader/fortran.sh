#!/bin/bash
# Fortran programs start and end as C programs do, also under a profiler.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
[ -n "$mpifc" ] || skip "configure found no Fortran compiler for this MPI (Debian: gfortran)"
cd "$scratch" || fail "no scratch directory"
sources=$TEST_SRCDIR/tests/shim/loader
read -ra compiler <<<"$mpifc"
succeeds "${compiler[@]}" "$sources/fortran.F90" -o program

echo '== The threads that the host starts cannot end a hopeless wait'
fails run_preloaded 2 ./program stuck
output_has 'MPI_Recv on .* finalized without sending the message'
