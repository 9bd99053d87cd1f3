# shellcheck shell=bash disable=SC2034,SC2154 # programs.sh shares its variables with this file
# The programs that programs.sh runs. Each prepare_NAME installs one for $ranks ranks, puts its
# input into the current directory, and sets:
#
#   program   the command
#   answer    a pattern for the result in its output
#
# and, where the default does not fit:
#
#   host      the MPI that it is built for (mpich4)
#   launcher  an mpiexec in place of the host's
#   rivals    other MPIs that it runs on (none)
#   adapt     a function that fits `program` and `environment` to the selected MPI
#   collect   a command that adds to the output from the files of a run
#   right     the answer (that of a run without pgshim, on `witnesses` ranks)
#   witnesses (1)
#   clock     a pattern whose last number is the seconds that the program itself measured
#   messages  yes, if its messages must take the shm path

inputs=$(dirname "${BASH_SOURCE[0]}")

prepare_nwchem() {
    need_debian mpich nwchem-mpich
    cp "$inputs/water.nw" .
    export ARMCI_USE_WIN_ALLOCATE=0
    program=(nwchem.mpich water.nw) answer='Total DFT energy = *-[0-9]+\.[0-9]{6}'
}

prepare_lu() {
    local tests
    tests=$("$inputs/../fetch.sh" scalapack)
    cp "$tests/LU.dat" .
    program=("$tests/xdlu") answer='[0-9]+ tests (completed and [a-z]+|skipped)'
    right='240 tests completed and passed,0 tests completed and failed,0 tests skipped'
}

prepare_mpi4py() {
    host=mpich5
    program=("$PGS_CACHE/mpich5/bin/python" "$inputs/kmeans.py") answer='^answer .*'
}

prepare_petsc() {
    need_conda petsc petsc4py mpich 'petsc=*=real*'
    host=mpich5 launcher=$PGS_CACHE/petsc/bin/mpiexec
    program=("$PGS_CACHE/petsc/bin/python" "$inputs/poisson.py") answer='^answer .*'
}

build_solver() {
    [ -x "solver-$PEER" ] || peer_cc -O2 -o "solver-$PEER" "$inputs/../../../examples/solver.c" -lm
    program=("$PWD/solver-$PEER" 10000)
}

prepare_solver() {
    rivals=(mpich5 ompi4 ompi5 impi mvapich) adapt=build_solver messages=yes
    answer='^temperature [0-9.]+' clock=' in [0-9.]+'
}

# Puts the selected MPI's library under a program that asks for libmpi.so.40 or libmpi.so.12. The
# link offers the second name; the preload lets a library find those that lie beside it.
swap_library() {
    local file=$PGS_CACHE/$PEER/lib/libmpi.so
    case $PEER in
    mpich4) file=$(pkg-config --variable=libdir mpich)/libmpich.so.12 ;;
    ompi4) return 0 ;;
    *) environment+=("LD_PRELOAD=$file") ;;
    esac
    [[ $PEER != ompi* ]] || return 0
    ln -sf "$file" libmpi.so.12
    environment+=("LD_LIBRARY_PATH=$PWD")
}

# A simulation's answer has to match to the last digit. On two ranks it does, since every MPI adds
# two numbers alike.
simulation_on() {
    ((ranks == 2)) || die "the input of $name is for 2 ranks"
    host=$1 rivals=("${@:2}") adapt=swap_library witnesses=2 messages=yes
}

melt_with() {
    program=("$1" -in "$inputs/melt.lammps" -log none -nocite)
    answer='^answer .*' clock='^Loop time of [0-9.]+'
}

# Debian has LAMMPS only for Open MPI. PyPI's build has MPICH's ABI, and brings no MPI along.
prepare_lammps() {
    local python=$PGS_CACHE/lammps/bin/python
    simulation_on mpich4 mpich5 impi mvapich
    if ! compgen -G "$PGS_CACHE/lammps/lib/*/site-packages/lammps/lmp" >/dev/null; then
        need_debian python3-venv
        say "installing lammps into $PGS_CACHE/lammps"
        python3 -m venv "$PGS_CACHE/lammps"
        "$python" -m pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
            lammps==2025.7.22.4.0 >&2
    fi
    melt_with "$PGS_CACHE"/lammps/lib/*/site-packages/lammps/lmp
}

prepare_lammps-ompi() {
    simulation_on ompi4 ompi5
    need_debian lammps
    melt_with lmp
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$output"$'\n'"'$*' failed"
}

prepare_gromacs() {
    simulation_on ompi4 ompi5
    need_debian gromacs
    cp "$inputs/water.top" .
    quietly gmx solvate -cs spc216 -box 2.8 2.8 2.8 -p water.top -o water.gro
    quietly gmx grompp -f "$inputs/water.mdp" -c water.gro -p water.top -o water.tpr
    program=(gmx_mpi mdrun -s water.tpr -ntomp 1 -npme 0 -dlb no -notunepme -reprod -pin off)
    collect=(cksum confout.gro) answer='^[0-9]+ [0-9]+ confout.gro' clock='Time: +[0-9.]+ +[0-9.]+'
}

prepare_openfoam() {
    simulation_on ompi4 ompi5
    need_debian openfoam
    export WM_PROJECT_DIR=/usr/share/openfoam
    cp -r --no-preserve=mode "$inputs"/cavity/* .
    quietly blockMesh
    quietly decomposePar
    program=(icoFoam -parallel)
    collect=(cksum processor{0,1}/0.2/U) answer='^[0-9]+ [0-9]+ processor[01]'
}

prepare_hpcc() {
    simulation_on ompi4 ompi5
    need_debian hpcc
    cp "$inputs/hpccinf.txt" .
    program=(hpcc) collect=(cat hpccoutf.txt)
    answer='^(Success|CommWorldProcs|MPIRandomAccess_Errors)=.*'
    right='Success=1,CommWorldProcs=2,MPIRandomAccess_Errors=0'
}
