#!/bin/bash
# fortran.sh [host]: Fortran's three bindings give the right answers, and their calls reach pgshim.
# `host` leaves the messages to the host.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
[ -n "$mpifc" ] || skip "configure found no Fortran compiler for this MPI (Debian: gfortran)"
cd "$scratch" || fail "no scratch directory"
[[ ${1:-} != host ]] || export PGSHIM_MESSAGES=off

read -ra c_compiler <<<"$mpicc"
succeeds "${c_compiler[@]}" -fPIC -c "$TEST_SRCDIR/tests/shim/mpi/fortran.c" -o c_half.o

exported() {
    nm -D --defined-only "$@" | awk '{ print tolower($3) }' | sort -u
}
exported "$library" >ours
persistent=
! grep -qx mpi_alltoallw_init ours || persistent=Alltoallw_init

# compile BINDING ARGUMENT...: mpif.h declares nothing, so calls differ in their buffers' types.
compile() {
    local compiler
    read -ra compiler <<<"$mpifc"
    succeeds "${compiler[@]}" -w -fallow-argument-mismatch "-D$1" ${persistent:+-DMPI_40} \
        "$TEST_SRCDIR/tests/shim/mpi/fortran.F90" c_half.o "${@:2}"
}

check_report() {
    local call
    output_has 'all answers are right'
    for call in Barrier Bcast Reduce Allreduce Alltoall Allgatherv Reduce_scatter Scan Exscan \
        Alltoallw; do
        output_has "^pgshim: MPI_$call +shm "
    done
    for call in Win_allocate Put; do
        output_has "^pgshim: MPI_$call +host "
    done
    [[ ! ${PGSHIM_MESSAGES:-} ]] || return 0
    for call in {Send,Ssend,Bsend,Rsend,Recv}{,_init} I{,s,b,r}send Irecv Sendrecv{,_replace} \
        Probe Iprobe Mprobe Improbe Mrecv Imrecv Start{,all} Ialltoallw $persistent; do
        output_has "^pgshim: MPI_$call +shm "
        output_lacks "^pgshim: MPI_$call +host "
    done
    for call in {Wait,Test}{,all,any,some} Cancel Request_free Request_get_status; do
        output_has "^pgshim: MPI_$call +shm "
    done
}

# A build with CUDA has the stand-in for its driver.
standins=$TEST_BUILDDIR/tests/gpu/standin/.libs
device=()
[ ! -e "$standins/libcuda.so.1" ] || device=(-DDEVICE "$standins/libcuda.so.1" "-Wl,-rpath,$standins")

picked=LD_PRELOAD=${sanitizer:+$sanitizer:}$TEST_BUILDDIR/.libs/libpgshim-auto.so
for binding in $fortran_bindings; do
    compile "$binding" "${device[@]}" -o program
    run_suite 3 ./program
    check_report
    ((${#device[@]} == 0)) || output_has '^pgshim: MPI_Allreduce +shm .* staged \(3\)'
    run_suite 2 "$picked" ./program
    check_report
done

# Each interposed call that the host has a function of mpi_f08 for needs one of pgshim's too. (Those
# that take a buffer have other names on MPICH, and call C.)
mapfile -t libraries < <(ldd program | awk '/libmpi/ { print $3 }')
sed -n '/^mpi_/s/$/_f08_/p' ours | sort | comm -12 - <(exported "${libraries[@]}") >needed
[[ $binding != USE_F08 || -s needed ]] || fail "found none of the host's functions"
[ -z "$(comm -23 needed ours)" ] || fail "pgshim lacks $(comm -23 needed ours)"

# Without a report, and with CPUs to spare, the entry points take their short way.
succeeds run_preloaded 2 PGSHIM_POLITE=off ./program
output_has 'all answers are right'

# Loaded privately, as a Python extension is, the code has its own MPI_IN_PLACE.
compile "$binding" -shared -fPIC -o extension.so
cat >loader.c <<'END'
#include <dlfcn.h>
int main(int argc, char **argv)
{
    int (*run)(int, char **) = dlsym(dlopen("./extension.so", RTLD_NOW | SCOPE), "main");
    return run(argc, argv);
}
END
for scope in RTLD_LOCAL RTLD_DEEPBIND; do
    cc -DSCOPE=$scope loader.c -o loader -ldl
    run_suite 2 ./loader
    check_report
    run_suite 2 "$picked" ./loader
    check_report
done
