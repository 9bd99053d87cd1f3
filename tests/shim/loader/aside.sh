#!/bin/bash
# Beside a stub, an unknown MPI or another ABI the preload steps aside, and the program runs.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
here=$TEST_BUILDDIR/tests/shim/loader
driver=$here/driver
parallel=$here/.libs/libparallel.so
stub=$here/.libs/libstub.so
serial=$here/.libs/libserial.so
stub_pmpi=$here/.libs/libstub_pmpi.so
unknown_mpi=$here/.libs/libunknown_mpi.so
other_mpi=$here/.libs/libother_mpi.so
export LD_LIBRARY_PATH=${stub%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PGSHIM_REPORT=1

# alone BEHIND WORD...: the driver with no launcher, and with a library behind pgshim, or none.
alone() {
    succeeds env LD_PRELOAD="$preload:$1" "$driver" "${@:2}"
}

# lines COUNT: how many pgshim has printed.
lines() {
    (($(grep -c '^pgshim:' "$output") == $1)) || fail_with_output "expected $1 lines from pgshim"
}

# Each function is called twice, since its first call takes another way than the later ones.
job=(calls init calls end no-mpi)

# every_way LIBRARY LINES: as if linked to the program, and opened later.
every_way() {
    local open
    for open in global {local,deep,deep-lazy}="$1"; do
        alone "$([[ $open != global ]] || echo "$1")" "$open" "${job[@]}"
        output_has 'stub: 1 Init'
        lines "$2"
    done
}

echo '== Stubs'
every_way "$serial" 0
every_way "$stub_pmpi" 0
PGSHIM_DISABLE=1 alone "$serial" "${job[@]}"
alone '' local="$serial" init local="$stub_pmpi" calls end
output_has 'stub: 0 Init' # each library has kept its own

echo '== MPIs that this build cannot run on'
every_way "$unknown_mpi" 1
output_has 'runs without pgshim: .* uses Vendor MPI 7.1 .*libunknown_mpi.* does not know$'
every_way "$other_mpi" 1
output_has "runs without pgshim: .* which has (Open MPI|MPICH)'s ABI; build pgshim"
PGSHIM_REPORT='' succeeds run_plain 3 LD_PRELOAD="$preload:$other_mpi" "$driver" "${job[@]}"
lines 1
PGSHIM_DISABLE=1 alone "$other_mpi" "${job[@]}"
lines 0
alone "$other_mpi" no-mpi # loaded, but never used
lines 0

echo '== A stub beside the host'
alone "$serial:$parallel" calls init calls end
output_has 'stub: 1 Init'
lines 0
for own in "$serial" "$stub_pmpi"; do
    run_suite 2 "$driver" local="$own" init calls local="$parallel" init sum \
        local="$own" calls end local="$parallel" end
    output_has 'stub: 1 Init'
    output_has '^pgshim: MPI_Allreduce +shm +20 '
done
run_suite 2 "$driver" local="$parallel" local="$serial" calls local="$parallel" init sum end
output_has '^pgshim: MPI_Allreduce +shm +20 '
# The program's calls are the stub's, and the plug-in's are the host's.
succeeds run_plain 2 LD_PRELOAD="$preload:$serial" "$driver" init deep="$parallel" init sum end \
    global calls end
output_has 'there is no report'

echo '== Programs that look for an MPI'
alone '' weak no-mpi
output_has 'weak symbol: null'
lines 0
alone "$parallel" weak
output_has 'weak symbol: found'
alone '' lookup no-mpi
output_has 'lookup: serial'
output_has 'MPI_Init fails, because no library that the program has loaded provides it'

echo '== A program that is linked to pgshim gets the configured MPI'
succeeds run_plain 2 "$here/linked"
output_has '^pgshim: .*2 ranks'
