#!/bin/bash
# side_by_side.sh DIRECTORY: its builds mpich4, ompi4 and abi were installed, in that order, into its
# `prefix`. One pgshim-run serves a program for each, and a wrong build steps aside and says why.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
builds=$1
prefix=$builds/prefix

declare -A abi_of=([mpich4]=mpich [ompi4]=openmpi [abi]=abi)
declare -A title_of=([mpich4]="MPICH's ABI" [ompi4]="Open MPI's ABI" [abi]='the MPI standard ABI')

for host in "${!abi_of[@]}"; do
    succeeds make -C "$builds/$host" tests/core/report/report_app
    app=$builds/$host/tests/core/report/report_app
    TEST_MPIEXEC=$(sed -n 's/^MPIEXEC = //p' "$builds/$host/Makefile")
    succeeds run_plain 2 PGSHIM_REPORT=1 "$prefix/bin/pgshim-run" "$app" 10
    output_has '^pgshim: MPI_Allreduce +shm +20 '
    succeeds "$prefix/bin/pgshim-info.${abi_of[$host]}"
    output_has "built for +${abi_of[$host]},"

    for other in "${!abi_of[@]}"; do
        [ "$other" != "$host" ] || continue
        succeeds run_plain 2 "$prefix/bin/pgshim-run" --abi "${abi_of[$other]}" "$app" 1
        output_has "built for ${title_of[$other]}, but the program uses .* has ${title_of[$host]}"
    done
done

# The site's file serves its ABI alone, and a mistake in it stops no job.
site=$prefix/etc/pgshim/tuning-mpich.conf
mkdir -p "${site%/*}"
TEST_MPIEXEC=$(sed -n 's/^MPIEXEC = //p' "$builds/mpich4/Makefile")
job=(run_plain 2 PGSHIM_REPORT=1 "$prefix/bin/pgshim-run" "$builds/mpich4/tests/core/report/report_app" 10)
printf 'pgshim-tuning 1\nallreduce algorithm=host\n' >"$site"
succeeds "${job[@]}"
output_has '^pgshim: MPI_Allreduce +host +20 '
succeeds "$prefix/bin/pgshim-info.openmpi" --rules
output_lacks "$site"
echo 'allreduce algorithm=none' >>"$site"
succeeds "${job[@]}"
output_has "warning: tuning file $site, line 3: .*using the built-in rules"
output_has '^pgshim: MPI_Allreduce +shm +20 '
rm "$site"

[ "$prefix/lib/libpgshim.so" -ef "$prefix/lib/pgshim/mpich/libpgshim.so" ] ||
    fail "a later build took over libpgshim.so"
for host in "${!abi_of[@]}"; do
    succeeds make -C "$builds/$host" uninstall
done
[ -z "$(find "$prefix" -not -type d)" ] || fail "left behind: $(find "$prefix" -not -type d)"
