#!/bin/bash
# side_by_side.sh PREFIX SYSCONFDIR HOST...: tests an installation that has a build for each host, the
# first one's first. pgshim-run and the module file serve them all, and the site's files count.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck source=tools/peers.sh
. "$TEST_SRCDIR/tools/peers.sh"
# shellcheck source=tests/python/environment.sh
. "$TEST_SRCDIR/tests/python/environment.sh"
prefix=$1 site=$2/pgshim hosts=("${@:3}")
run=$prefix/bin/pgshim-run
loader=$TEST_SRCDIR/tests/shim/loader
job=(init sum end)

declare -A abi_of=([mpich4]=mpich [ompi4]=openmpi [abi]=abi)
declare -A title_of=([mpich4]="MPICH's ABI" [ompi4]="Open MPI's ABI" [abi]='the MPI standard ABI')

# use HOST: `linked` is a program for it, and `late` one that loads it as a plug-in.
use() {
    peer_select "${1/abi/mpich5}"
    [ "$1" != abi ] || MPICC=${MPICC}_abi
    TEST_MPIEXEC=$MPIEXEC
    linked=$scratch/$1
    late=("$scratch/driver" "local=$linked.so")
    [ ! -e "$linked" ] || return 0
    peer_cc "${cflags[@]}" -rdynamic "$loader"/{driver,parallel}.c -o "$linked"
    peer_cc "${cflags[@]}" -shared -fPIC "$loader/parallel.c" -o "$linked.so"
}

# takes PATH [NAME=VALUE...] PROGRAM...: its ten sums on two ranks take that path.
takes() {
    succeeds run_plain 2 PGSHIM_REPORT=1 "${@:2}"
    output_has "^pgshim: MPI_Allreduce +$1 +20 "
}

with_module() {
    (
        eval "$(modulecmd bash load "$prefix/share/modules/modulefiles/pgshim")"
        "$@"
    )
}

# site_file NAME LINE...
site_file() {
    printf '%s\n' "${@:2}" | as_owner install -Dm 644 /dev/stdin "$site/$1"
}

as_owner() {
    if [ -w "$prefix" ]; then "$@"; else as_root "$@"; fi
}

need_debian environment-modules
cflags=(-D_GNU_SOURCE "-I$TEST_SRCDIR")
cc "${cflags[@]}" "$loader/driver.c" -o "$scratch/driver"
# mpi4py's wheel has a module for each ABI, and knows MPICH only by its usual name, not by Debian's.
ln -s "$(cc -print-file-name=libmpich.so.12)" "$scratch/libmpi.so.12"
python=(LD_LIBRARY_PATH="$scratch" "$TEST_PYTHON" -c 'from mpi4py import MPI
for _ in range(10): MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])')

for host in "${hosts[@]}"; do
    echo "== $host"
    use "$host"
    takes shm "$run" "$linked" "${job[@]}"
    takes shm "$run" "${late[@]}" "${job[@]}"
    with_module takes shm "$linked" "${job[@]}"
    with_module takes shm "${late[@]}" "${job[@]}"
    with_module takes shm "$run" "$linked" "${job[@]}"
    [ "$host" = abi ] || with_module takes shm MPI4PY_MPIABI="${abi_of[$host]}" "${python[@]}"
    succeeds "$prefix/bin/pgshim-info.${abi_of[$host]}"
    output_has "built for +${abi_of[$host]},"

    for other in "${hosts[@]}"; do
        [ "$other" != "$host" ] || continue
        succeeds run_plain 2 "$run" --abi "${abi_of[$other]}" "$linked" "${job[@]}"
        output_has "built for ${title_of[$other]}, but the program uses .* has ${title_of[$host]}"
        fails run_plain 2 "$run" --abi "${abi_of[$other]}" "$prefix/bin/pgshim-bench.${abi_of[$host]}"
        output_has 'do not lead to a pgshim for this MPI'
    done
done

use "${hosts[0]}"
succeeds "$prefix/bin/pgshim-info"
output_has "built for +${abi_of[${hosts[0]}]},"

echo "== The site's tuning file serves its ABI alone, and a mistake in it stops no job"
tuning=tuning-${abi_of[${hosts[0]}]}.conf
rules=('pgshim-tuning 1' 'allreduce algorithm=host')
site_file "$tuning" "${rules[@]}"
takes host "$run" "$linked" "${job[@]}"
succeeds "$prefix/bin/pgshim-info.${abi_of[${hosts[1]}]}" --rules
output_lacks "$tuning"
site_file "$tuning" "${rules[@]}" 'allreduce algorithm=none'
takes shm "$run" "$linked" "${job[@]}"
output_has "warning: tuning file $site/$tuning, line 3: .*using the built-in rules"
as_owner rm "$site/$tuning"

echo "== The environment overrides the site's settings, and a mistake in them stops no job"
site_file settings.conf PGSHIM_TIMEOUT=soon PGSHIM_ALGORITHM=host
takes host "$run" "$linked" "${job[@]}"
output_has "warning: .*settings file $site/settings.conf, line 1: PGSHIM_TIMEOUT=soon is not valid"
(($(grep -c 'line 1' "$output") == 1)) || fail_with_output "said it more than once"
takes shm PGSHIM_ALGORITHM= "$run" "$linked" "${job[@]}"
takes shm PGSHIM_SETTINGS=/dev/null "$run" "$linked" "${job[@]}"
output_lacks warning
fails "$prefix/bin/pgshim-info"
as_owner rm "$site/settings.conf"

echo "== A site's directory that the user may not enter gets a warning"
as_user=()
((EUID > 0)) || as_user=(setpriv '--bounding-set=-dac_override,-dac_read_search')
as_owner chmod 600 "$site"
capture "${as_user[@]}" "$prefix/bin/pgshim-info"
as_owner chmod 755 "$site"
output_has "cannot read the settings file $site/settings.conf: Permission denied"
