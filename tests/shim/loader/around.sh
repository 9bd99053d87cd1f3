#!/bin/bash
# Calls that the loader would lead around pgshim go through it, or all ranks leave it out.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
here=$TEST_BUILDDIR/tests/shim/loader
driver=$here/driver
parallel=$here/.libs/libparallel.so
hardened=$here/.libs/libhardened.so # the same, with its table of addresses read-only
tool=$here/.libs/libtool.so
tool_next=$here/.libs/libtool_next.so
tool_pmpi=$here/.libs/libtool_pmpi.so
tool_io=$here/.libs/libtool_io.so
read_only=$here/.libs/libread_only.so
plugin=$scratch/plugin.so
cp "$parallel" "$plugin"
export PGSHIM_REPORT=1 PGSHIM_WARMUP=0

# two_ranks PRELOAD WORDS [PRELOAD WORDS]: the driver on ranks 0 and 1, by default alike.
two_ranks() {
    local first second
    read -ra first <<<"$2"
    read -ra second <<<"${4:-$2}"
    succeeds mpi_job -n 1 env LD_PRELOAD="$1" "$driver" "${first[@]}" : \
        -n 1 env LD_PRELOAD="${3:-$1}" "$driver" "${second[@]}"
}

pgshim_ran() {
    output_has '^pgshim: MPI_Allreduce +shm +20 '
}

# all_stayed_off REASON
all_stayed_off() {
    output_lacks '^pgshim: MPI_Allreduce'
    output_has "all ranks leave the program's MPI calls to the host: on rank 1, $1"
    (($(grep -c 'all ranks leave' "$output") == 1)) || fail_with_output "said it more than once"
}

# With this preload the program has the MPI from its start; with $preload alone it loads it later.
linked=$preload:$parallel
job='init sum end'

echo '== A second MPI behind the host, with a call that the host may lack'
two_ranks "$linked:$mpi_library:$here/.libs/libunknown_mpi.so" "$job"
pgshim_ran

echo '== A stub that takes some calls from the host, on one rank'
two_ranks "$linked" 'init end' "$preload:$here/.libs/libpartial_stub.so:$parallel"
all_stayed_off '.*libpartial_stub.so has an MPI_[A-Za-z]* of its own .* link the program to the MPI'

echo '== Tools in front'
for front in "$tool" "$tool_next"; do
    two_ranks "$linked" "$job" "$front:$linked" "$job"
    pgshim_ran
    output_has 'tool: 1 Init, 10 Allreduce, 1 Scan'
done
succeeds run_preloaded 2 "$here/profiled" init sum end
pgshim_ran
output_has 'tool: 1 Init, 10 Allreduce, 1 Scan'
two_ranks "$linked" "$job" "$tool_io:$linked" "$job"
pgshim_ran
output_has 'tool: 1 Init'
two_ranks "$linked" "$job" "$tool_pmpi:$linked" "$job"
all_stayed_off '.*libtool_pmpi.so takes MPI_[A-Za-z]* before pgshim.* put pgshim first'
output_has 'tool: 1 Init, 10 Allreduce, 1 Scan'

echo '== Tools behind, also with a plug-in that goes around both'
for behind in "$tool" "$tool_next" "$tool_pmpi"; do
    two_ranks "$preload:$behind:$parallel" "$job" "" "init deep-lazy=$plugin sum end"
    pgshim_ran
    (($(grep -c 'tool: 1 Init, 0 Allreduce, 1 Scan' "$output") == 2)) ||
        fail_with_output "the tool missed the calls that were passed on"
done

echo '== Plug-ins on one rank'
for open in "deep=$hardened" "deep-lazy=$plugin" "local=$plugin by-handle"; do
    two_ranks "$linked" "$open $job" "" "init $open sum end"
    pgshim_ran
    two_ranks "$linked" "$job" "$preload" "$open $job"
    pgshim_ran
done

echo '== A system that keeps libraries read-only'
two_ranks "$linked" "$job" "$preload:$read_only:$parallel" "init deep-lazy=$plugin sum end"
pgshim_ran
two_ranks "$linked" "$job" "$preload:$read_only:$parallel" \
    "deep=$hardened global init deep=$hardened sum end"
all_stayed_off ".*libhardened.so calls the host's MPI_[A-Za-z]* directly"

echo '== Jobs in which pgshim never starts'
two_ranks "$linked" 'hidden-init sum end'
output_has 'there is no report.* went around it, as PMPI_Init does'
(($(grep -c pgshim: "$output") == 1)) || fail_with_output "said it more than once"
PGSHIM_REPORT='' two_ranks "$linked" 'hidden-init sum end'
output_lacks pgshim:
fails run_plain 2 LD_PRELOAD="$linked" PGSHIM_WARMUP=never "$driver" init
output_has 'PGSHIM_WARMUP=never is not valid'
output_lacks 'there is no report'
host=$(ldd "$parallel" | awk '/libmpi/ && !found++ { print $3 }')
two_ranks "$host:$linked" "$job"
output_has 'there is no report.* the MPI library was loaded first'
