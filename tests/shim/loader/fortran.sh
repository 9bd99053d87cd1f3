#!/bin/bash
# Fortran programs start and end as C programs do, also under a profiler.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
[ -n "$mpifc" ] || skip "configure found no Fortran compiler for this MPI (Debian: gfortran)"
cd "$scratch" || fail "no scratch directory"
sources=$TEST_SRCDIR/tests/shim/loader
read -ra c_compiler <<<"$mpicc"
read -ra compiler <<<"$mpifc"
succeeds "${compiler[@]}" "$sources/fortran.F90" -o program

echo '== The threads that the host starts cannot end a hopeless wait'
fails run_preloaded 2 ./program stuck
output_has 'MPI_Recv on .* finalized without sending the message'

# profile PRELOAD CALL...: pgshim ran, and the tool saw each of these calls once on each rank.
profile() {
    local call
    succeeds run_plain 2 PGSHIM_REPORT=1 LD_PRELOAD="${sanitizer:+$sanitizer:}$1" ./program
    output_has '^pgshim: MPI_Barrier +shm '
    for call in "${@:2}"; do
        (($(grep -c "tool: $call" "$output") == 2)) || fail_with_output "expected one $call"
    done
}

# The host's names for the profiling forms of mpi_f08.
onward=pmpi_
! ldd program | awk '/libmpi/ { print $3 }' | xargs nm -D | grep pmpir_init_f08_ || onward=pmpir_
succeeds "${c_compiler[@]}" -shared -fPIC "$sources/fortran_tool.c" -DIN_C -o c.so
succeeds "${c_compiler[@]}" -shared -fPIC "$sources/fortran_tool.c" -DONWARD=$onward -o fortran.so
succeeds "${c_compiler[@]}" -shared -fPIC "$sources/fortran_tool.c" -DONWARD=$onward -DIN_C -o both.so

for tool in ./{c,fortran,both}.so; do
    echo "== $tool sees both start and end, and no call twice"
    for shim in "$library" "$TEST_BUILDDIR/.libs/libpgshim-auto.so"; do
        profile "$tool:$shim" Init Barrier Finalize
        profile "$shim:$tool" Init Finalize
    done
done

echo "== A stub that has only C's start and end, as serial MUMPS has for mpi_f08"
echo 'int MPI_Init(void) { return 0; } int MPI_Finalize(void) { return 0; }' >stub.c
succeeds cc -shared -fPIC stub.c -o stub.so
profile "$library:./stub.so"

echo "== A tool behind that hands Fortran's send to the host"
succeeds "${c_compiler[@]}" -shared -fPIC "$sources/fortran_tool.c" -DIN_C -DTO_C -o to_c.so
profile "$library:./to_c.so"
output_has '^pgshim: MPI_Recv +shm ' # mpi_f08 does not call that
succeeds "${compiler[@]}" -DMPIF_H -w "$sources/fortran.F90" -o program
profile "$library:./to_c.so"
profile "./to_c.so:$library"
output_has '^pgshim: MPI_Recv +shm '
