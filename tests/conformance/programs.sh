#!/usr/bin/env bash
# Runs real programs without and with pgshim: the same answer, the shm path, and both times.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tools/peers.sh
. "$here/../../tools/peers.sh"

usage() {
    cat <<END
Usage: tests/conformance/programs.sh [OPTION]... [PROGRAM:RANKS]...

Run it in the build directory. All ranks share two CPUs. The default is:
  ${runs[*]}

  --turns N        timed runs on each side, in turns; the median is shown (default: $turns)
  --limit SECONDS  stop a run after this long (default: $limit)
  --wrap COMMAND   put COMMAND before every run
END
}

runs=(nwchem:2 nwchem:6 lu:8 mpi4py:2 petsc:2) turns=3 limit=300 wrap=()
library=$PWD/.libs/libpgshim.so

# Each prepare_* installs a program, puts its input into the current directory, and sets `program`
# and `answer`, a pattern for the output. Unless it sets `right`, one rank without pgshim tells that.
prepare_nwchem() {
    need_debian mpich nwchem-mpich
    cp "$here/programs/water.nw" .
    export ARMCI_USE_WIN_ALLOCATE=0
    program=(nwchem.mpich water.nw) answer='Total DFT energy = *-[0-9]+\.[0-9]{6}'
}

prepare_lu() {
    local tests
    tests=$("$here/fetch.sh" scalapack)
    cp "$tests/LU.dat" .
    program=("$tests/xdlu") answer='[0-9]+ tests (completed and [a-z]+|skipped)'
    right='240 tests completed and passed,0 tests completed and failed,0 tests skipped'
}

prepare_mpi4py() {
    peer_install mpich5
    peer_select mpich5
    program=("$PGS_CACHE/mpich5/bin/python" "$here/programs/kmeans.py") answer='^answer .*'
}

prepare_petsc() {
    need_conda petsc petsc4py mpich 'petsc=*=real*'
    MPIEXEC=$PGS_CACHE/petsc/bin/mpiexec
    program=("$PGS_CACHE/petsc/bin/python" "$here/programs/poisson.py") answer='^answer .*'
}

# run RANKS [NAME=VALUE...]: in a fresh directory, since NWChem would restart from its last files.
# Leaves the files output and seconds. Status 124 means that the limit was reached.
run() {
    rm -rf job && cp -r input job
    # shellcheck disable=SC2016 # timed in the inner shell, so that the wrapper's time is left out
    (cd job && "${wrap[@]}" bash -c 'TIMEFORMAT=%2R; { time "$@" >../output 2>&1; } 2>../seconds' - \
        taskset -c "$cpus" timeout --foreground "$limit" "$MPIEXEC" -n "$1" env "${@:2}" \
        "${program[@]}" </dev/null)
}

found() {
    grep -Eo "$answer" output | tr -s ' ' | paste -sd,
}

give_up() {
    tail -n 40 output >&2
    die "$name on $ranks ranks: $*"
}

# checked_run [NAME=VALUE...]
checked_run() {
    run "$ranks" "$@" || return
    [ "$(found)" = "$right" ] || give_up "'$(found)' with '$*', not '$right'"
}

median() {
    sort -n "$1" | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

row() {
    printf '%-8s %5s %10s %8s  %s\n' "$@"
}

measure() (
    local name=${1%:*} ranks=${1#*:} right='' turn without=''
    [[ $1 =~ ^(nwchem|lu|mpi4py|petsc):[1-9][0-9]*$ ]] || die "cannot make sense of '$1'; see --help"
    peer_select mpich4
    mkdir -p "$scratch/$name-$ranks/input" && cd "$scratch/$name-$ranks/input"
    "prepare_$name"
    cd ..

    if [ -z "$right" ]; then
        run 1 || give_up "it fails without pgshim"
        right=$(found) || give_up "it prints no answer without pgshim"
    fi
    checked_run "LD_PRELOAD=$library" PGSHIM_REPORT=1 || give_up "it fails with pgshim"
    grep -Eq 'MPI_\w+ +shm' output || give_up "no call took the shm path"

    for ((turn = 0; turn < turns; turn++)); do
        checked_run "LD_PRELOAD=$library" || give_up "it fails with pgshim"
        cat seconds >>with
        [ -z "$without" ] || continue
        checked_run || { [ $? = 124 ] || give_up "it fails without pgshim"; without=">$limit"; }
        cat seconds >>without
    done
    row "$name" "$ranks" "${without:-$(median without)}" "$(median with)" "$right"
)

chosen=()
while (($#)); do
    case $1 in
    --turns) turns=${2:?--turns needs a number} && shift ;;
    --limit) limit=${2:?--limit needs seconds} && shift ;;
    --wrap) read -ra wrap <<<"${2:?--wrap needs a command}" && shift ;;
    -h | --help) usage && exit ;;
    *) chosen+=("$1") ;;
    esac
    shift
done
[[ $turns:$limit =~ ^[1-9][0-9]*:[1-9][0-9]*$ ]] || die "--turns and --limit take positive numbers"
((${#chosen[@]} == 0)) || runs=("${chosen[@]}")
[ -f "$library" ] || die "there is no $library: run 'make check-programs' in the build directory"

cpus=$(two_cores)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
row program ranks 'without, s' 'with, s' answer
for each in "${runs[@]}"; do
    measure "$each"
done
