#!/bin/bash
# Device buffers through Fortran's three bindings.
# shellcheck source=tests/gpu/lib.sh
. "$TEST_SRCDIR/tests/gpu/lib.sh"
[[ -n $mpifc ]] || skip "configure found no Fortran compiler for this MPI (Debian: gfortran)"
read -ra compiler <<<"$mpifc"
use_gpus 1

for binding in $fortran_bindings; do
    # The stand-in has the real driver's name, so either serves at run time.
    succeeds "${compiler[@]}" -w -fallow-argument-mismatch "-D$binding" -o "$scratch/program" \
        "$TEST_SRCDIR/tests/gpu/fortran.F90" "$standins/libcuda.so.1"
    run_gpu 2 PGSHIM_HOST_CUDA=off "$scratch/program"
    for call in Send Irecv Iallreduce Allreduce Startall {Pack,Unpack}_external; do
        output_has "MPI_$call .*staged"
    done
    # The output of the host's requests is copied in by the call that completes them.
    run_gpu 2 PGSHIM_HOST_CUDA=off PGSHIM_MESSAGES=off "$scratch/program"
    for call in {Wait,Test}{,all,any,some}; do
        output_has "MPI_$call +host .*staged"
    done
done
