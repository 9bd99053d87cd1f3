#!/bin/bash
# Call sites have the right function, file and line in C, C++ and Fortran, and never a wrong one.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"
[ -n "$mpifc" ] || skip "configure found no Fortran compiler for this MPI (Debian: gfortran)"
read -ra c_compiler <<<"$mpicc"
read -ra fortran_compiler <<<"$mpifc"

profile() {
    succeeds run_preloaded 2 PGSHIM_REPORT_JSON=run.json "$@"
    succeeds pgshim_report run.json
}

# has_site CALLS CALL FUNCTION FILE COMMENT
has_site() {
    output_has " $1 +$2 +$3 +$4:$(grep -nE "(\*|!) $5( \*/)?\$" "$here/$4" | cut -d: -f1)\$"
}

succeeds "${c_compiler[@]}" -g -O2 "$here/sites.c" -o 'c program'
profile './c program'
has_site 100 MPI_Allreduce residual sites.c residual
has_site 2 MPI_Allreduce main sites.c once

# The program is gone, is elsewhere, or has changed.
mkdir kept
mv 'c program' kept
succeeds pgshim_report run.json
output_has 'c program is not here'
output_has ' 100 +MPI_Allreduce +c program\+0x[0-9a-f]+$'
succeeds "${c_compiler[@]}" -g -O0 "$here/sites.c" -o 'c program'
succeeds pgshim_report run.json
output_has 'built again since the run'
output_lacks 'sites\.c'
succeeds pgshim_report --objects kept run.json
has_site 100 MPI_Allreduce residual sites.c residual

succeeds "${c_compiler[@]}" -O0 -no-pie "$here/sites.c" -o plain
profile ./plain
output_has 'for line numbers, build plain with -g'
output_has ' 100 +MPI_Allreduce +residual +plain\+0x'

succeeds "${c_compiler[@]}" -g -O2 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -x c++ "$here/sites.c" \
    -x none -o cxx
profile ./cxx
has_site 100 MPI_Allreduce '(solver::)?residual' sites.c residual

for binding in mpi mpi_f08; do
    [[ $binding == mpi || $fortran_bindings == *F08* ]] || continue
    succeeds "${fortran_compiler[@]}" -g -O1 -w -ffree-line-length-none -fallow-argument-mismatch \
        -DBINDING=$binding "$here/heat.F90" -o heat
    profile ./heat 20
    has_site 40 MPI_Recv '(plate::)?exchange' heat.F90 'from right'
    has_site 40 MPI_Allreduce '(heat|main program)' heat.F90 change
    has_site 40 MPI_Barrier '(heat|main program)' heat.F90 'in step'
done
