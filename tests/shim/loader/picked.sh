#!/bin/bash
# libpgshim-auto.so opens a build once there is an MPI, and is out of sight until then.
# tests/hosts/side_by_side.sh has it choose among several builds.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
picker=$TEST_BUILDDIR/.libs/libpgshim-auto.so
here=$TEST_BUILDDIR/tests/shim/loader
driver=$here/driver
parallel=$here/.libs/libparallel.so
hardened=$here/.libs/libhardened.so
early=$here/.libs/libearly.so
tool=$here/.libs/libtool.so
tool_next=$here/.libs/libtool_next.so
tool_pmpi=$here/.libs/libtool_pmpi.so
stub=$here/.libs/libstub.so
serial=$here/.libs/libserial.so
other_mpi=$here/.libs/libother_mpi.so
export LD_LIBRARY_PATH=${stub%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PGSHIM_REPORT=1 PGSHIM_WARMUP=0

# served PRELOAD WORD...: the driver's sums go through pgshim on both ranks.
served() {
    succeeds run_plain 2 LD_PRELOAD="$1" "$driver" "${@:2}"
    output_has '^pgshim: MPI_Allreduce +shm +20 '
}

echo '== A process without MPI'
# shellcheck disable=SC2016 # the inner shell expands it
inventory=(bash -c 'ls /proc/$$/fd; ls /proc/$$/task | wc -l; grep -o "/.*\.so.*" /proc/$$/maps | sort -u')
"${inventory[@]}" >"$scratch/plain"
LD_PRELOAD=$picker succeeds "${inventory[@]}"
grep -v libpgshim-auto "$output" | diff "$scratch/plain" - || fail "the picker brought something along"
LD_PRELOAD=$picker succeeds "$driver" weak lookup no-mpi
[[ $(<"$output") == $'weak symbol: null\nlookup: serial' ]] || fail_with_output "it saw an MPI"
LD_PRELOAD=$picker:$serial succeeds "$driver" calls init calls end no-mpi
output_has 'stub: 1 Init'
output_lacks pgshim:

echo '== An MPI that comes with the program, and one that comes later'
served "$picker:$parallel" init sum end
served "$picker:$hardened" init sum end
served "$picker:$early:$parallel" sum end
for open in "local=$parallel" "deep=$hardened" "deep-lazy=$parallel" "local=$parallel by-handle"; do
    read -ra words <<<"$open"
    served "$picker" "${words[@]}" init sum end
done
served "$picker" local="$parallel" init local="$hardened" sum end

echo '== Tools and stubs'
for other in "$tool" "$tool_next" "$tool_pmpi"; do
    served "$picker:$other:$parallel" init local="$hardened" global sum end
    output_has 'tool: 1 Init, 0 Allreduce, 1 Scan'
done
served "$picker:$tool:$parallel" init local="$hardened" sum end
for other in "$tool" "$tool_next"; do
    served "$other:$picker:$parallel" init sum end
    output_has 'tool: 1 Init, 10 Allreduce, 1 Scan'
done
succeeds run_plain 2 LD_PRELOAD="$tool_next:$picker:$tool:$parallel" "$driver" init sum end
output_has "all ranks leave the program's MPI calls to the host: .*libtool_next.so"
served "$picker" local="$serial" init local="$parallel" init sum local="$serial" calls end \
    local="$parallel" end
output_has 'stub: 1 Init'

echo '== A build that is there already'
served "$picker:$library" local="$parallel" init sum end
served "$library:$picker" deep="$hardened" init sum end
served "$picker" local="$library" local="$parallel" init sum end
succeeds run_plain 2 LD_PRELOAD="$picker" "$here/linked"
output_has '^pgshim: .*2 ranks'
succeeds mpi_job -n 1 env LD_PRELOAD="$picker:$parallel" "$driver" init sum end : \
    -n 1 env LD_PRELOAD="$library:$parallel" "$driver" init sum end
output_has '^pgshim: MPI_Allreduce +shm +20 '

echo '== No build for the MPI'
LD_PRELOAD=$picker:$other_mpi succeeds "$driver" calls init calls end
output_has "runs without pgshim: .* which has (Open MPI|MPICH)'s ABI; build pgshim"
cp "$picker" "$scratch"
succeeds run_plain 2 LD_PRELOAD="$scratch/libpgshim-auto.so:$parallel" "$driver" init sum end
output_has "runs without pgshim: $scratch/libpgshim.so.0: .*No such file"

echo '== Two ranks on one CPU wait politely inside the host too'
cpu=$(first_cpu)
unset PGSHIM_REPORT PGSHIM_WARMUP
succeeds run_plain 2 LD_PRELOAD="$picker" PGSHIM_MESSAGES=off CK_RUN_CASE=polite \
    taskset -c "$cpu" "$TEST_BUILDDIR/tests/shim/mpi/door" --path=any
output_has 'of the CPU'
