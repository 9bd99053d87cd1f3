#!/usr/bin/env bash
# Runs real programs with pgshim, on their plain host and on other MPIs: the same answer, the shm
# path, and how the times compare.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tools/peers.sh
. "$here/../../tools/peers.sh"
# shellcheck source=tests/conformance/programs/catalog.sh
. "$here/programs/catalog.sh"

usage() {
    cat <<END
Usage: tests/conformance/programs.sh [OPTION]... [PROGRAM:RANKS]...

Run it in the build directory. Two ranks get a core each, and more share those two. The default is:
  ${mpich_runs[*]}
and with --ompi-library also:
  ${ompi_runs[*]}

The contenders take turns. Beside its median time, each gets pgshim's speedup over it: the geometric
mean of the ratios within a turn, with a 95% confidence interval.

  --turns N             timed runs of each contender (default: $turns)
  --peers LIST          only these other MPIs, such as impi,ompi5, or none (default: all that the
                        program runs on)
  --mpich-library FILE  libpgshim.so for MPICH (default: this build's)
  --ompi-library FILE   libpgshim.so for Debian's Open MPI
  --limit SECONDS       stop a run after this long (default: $limit)
  --wrap COMMAND        put COMMAND before every run

Under PGSHIM_MESSAGES=off, only collectives have to take the shm path.
END
}

mpich_runs=(nwchem:2 nwchem:6 lu:8 mpi4py:2 petsc:2 solver:2 lammps:2)
ompi_runs=(lammps-ompi:2 gromacs:2 openfoam:2 hpcc:2)
runs=() turns=3 limit=300 wrap=() mpich_library=$PWD/.libs/libpgshim.so ompi_library=''

choose_peers() {
    local known="none ${PEERS[*]}" peer
    IFS=, read -ra PEERS <<<"$1"
    for peer in "${PEERS[@]}"; do
        [[ " $known " = *" $peer "* ]] || die "--peers: '$peer' is not one of: $known"
    done
}

parse_arguments() {
    while (($#)); do
        case $1 in
        --turns) turns=${2:?--turns needs a number} && shift ;;
        --peers) choose_peers "${2:?--peers needs a list}" && shift ;;
        --mpich-library) mpich_library=$(realpath -e "${2:?$1 needs a file}") && shift ;;
        --ompi-library) ompi_library=$(realpath -e "${2:?$1 needs a file}") && shift ;;
        --limit) limit=${2:?--limit needs seconds} && shift ;;
        --wrap) read -ra wrap <<<"${2:?--wrap needs a command}" && shift ;;
        -h | --help) usage && exit ;;
        *)
            if [[ ! $1 =~ :[1-9][0-9]*$ ]] || ! declare -F "prepare_${1%:*}" >/dev/null; then
                die "cannot make sense of '$1'; see --help"
            fi
            runs+=("$1")
            ;;
        esac
        shift
    done
    [[ $turns:$limit =~ ^[1-9][0-9]*:[1-9][0-9]*$ ]] || die "--turns and --limit take positive numbers"
    ((${#runs[@]})) || runs=("${mpich_runs[@]}" ${ompi_library:+"${ompi_runs[@]}"})
}

# run CONTENDER RANKS [NAME=VALUE...]: in a fresh directory, since NWChem would restart from its last
# files. Leaves the files output and seconds. Status 124 means that the limit was reached.
run() (
    local environment=("${@:3}")
    peer_select "${1/pgshim/$host}"
    peer_bind "$2"
    "$adapt" || exit
    [ "$1" != pgshim ] || environment+=("LD_PRELOAD=$library")
    rm -rf job && cp -r input job && cd job || exit
    # shellcheck disable=SC2016 # timed in the inner shell, so that the wrapper's time is left out
    "${wrap[@]}" bash -c 'TIMEFORMAT=%3R; { time "$@" >../output 2>&1; } 2>../seconds' - \
        taskset -c "$cpus" timeout --foreground "$limit" "${launcher:-$MPIEXEC}" -n "$2" \
        "${PEER_BINDING[@]}" env "${environment[@]}" "${program[@]}" </dev/null || exit
    "${collect[@]}" >>../output 2>&1
)

found() {
    grep -Eo "$answer" output | tr -s ' ' | paste -sd,
}

give_up() {
    tail -n 40 output >&2
    die "$name on $ranks ranks: $*"
}

# checked_run CONTENDER [NAME=VALUE...]
checked_run() {
    run "$1" "$ranks" "${@:2}" || return
    [ "$(found)" = "$right" ] || give_up "'$(found)' with $1, not '$right'"
}

check_paths() {
    checked_run pgshim PGSHIM_REPORT=1 || give_up "it fails with pgshim"
    grep -Eq 'MPI_\w+ +shm' output || give_up "no call took the shm path"
    [ -z "$messages" ] || [ "${PGSHIM_MESSAGES:-}" = off ] ||
        grep -Eq 'MPI_(Send|Isend|Sendrecv) +shm' output || give_up "no message took the shm path"
}

# time_run CONTENDER TURN: adds a line for ratios.py. A rival that was stopped once sits out.
time_run() {
    local own=''
    ! grep -qs "^$1 .* >" samples || return 0
    if checked_run "$1"; then
        [ -z "$clock" ] || own=$(grep -Eo "$clock" output) || give_up "it prints no time with $1"
        echo "$1 $2 $(<seconds) ${own##* }"
    elif [ $? = 124 ] && [ "$1" != pgshim ]; then
        echo "$1 $2 >$limit"
    else
        give_up "it fails with $1"
    fi >>samples
}

measure() (
    local name=${1%:*} ranks=${1#*:} program=() answer host=mpich4 launcher='' rivals=() adapt=true
    local collect=(true) right='' witnesses=1 clock='' messages='' library=$mpich_library
    local contenders peer turn i
    cd "$(mktemp -dp "$scratch")" && mkdir input && cd input
    "prepare_$name"
    cd ..
    [[ $host != ompi* ]] || library=$ompi_library
    [ -n "$library" ] || die "$name runs on Open MPI: name the library for that with --ompi-library"
    [ -f "$library" ] || die "there is no $library: run 'make check-programs' in the build directory"

    contenders=(pgshim "$host")
    for peer in "${rivals[@]}"; do
        [[ " ${PEERS[*]} " != *" $peer "* ]] || contenders+=("$peer")
    done
    for peer in "${contenders[@]:1}"; do
        peer_install "$peer"
    done

    if [ -z "$right" ]; then
        run "$host" "$witnesses" || give_up "it fails without pgshim"
        right=$(found) || give_up "it prints no answer without pgshim"
    fi
    check_paths
    # The order turns, so that no contender is always the first.
    for ((turn = 0; turn < turns; turn++)); do
        for i in "${!contenders[@]}"; do
            time_run "${contenders[(turn + i) % ${#contenders[@]}]}" "$turn"
        done
    done
    echo "$name on $ranks ranks of $host: $right"
    python3 "$here/programs/ratios.py" samples
)

parse_arguments "$@"
cpus=$(two_cores)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
for each in "${runs[@]}"; do
    measure "$each"
done
