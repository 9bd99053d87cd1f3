#!/bin/bash
# On an idle machine, with a build for MPICH: the report against an independent timer in the same run
# of LAMMPS and of a Fortran program, and what counting costs.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"
# shellcheck source=tools/packages.sh
. "$TEST_SRCDIR/tools/packages.sh"
# shellcheck source=tests/conformance/programs/catalog.sh
. "$TEST_SRCDIR/tests/conformance/programs/catalog.sh"
TEST_MPIEXEC+=' -bind-to core'

"$mpicc" -D_GNU_SOURCE -O2 -shared -fPIC "$here/timer.c" -o timer.so
"$mpicc" -O2 "$here/cost.c" -o cost
"$mpifc" -g -O2 -w -ffree-line-length-none -DBINDING=mpi "$here/heat.F90" -o heat

agreed=yes
agrees() {
    succeeds run_plain 2 "LD_PRELOAD=$PWD/timer.so:$preload" PGSHIM_REPORT_JSON=run.json "$@"
    python3 "$here/agreement.py" || agreed=no
}

ranks=2 name=lammps environment=() PEER=mpich4
prepare_lammps
swap_library
agrees "${environment[@]}" "${program[@]}"
agrees ./heat 5000

for sites in off 0 1 off 0 1; do
    settings=()
    [[ $sites == off ]] || settings=(PGSHIM_REPORT_JSON=cost.json "PGSHIM_REPORT_SITES=$sites")
    echo "${settings[1]:-no report}: $(run_preloaded 2 "${settings[@]}" ./cost)"
done
[[ $agreed == yes ]] || fail "the report and the timer disagree"
