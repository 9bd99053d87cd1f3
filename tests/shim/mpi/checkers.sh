#!/bin/bash
# AddressSanitizer and valgrind work on a program that runs with pgshim, and tell the truth.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
[[ ! $sanitizer ]] || skip "this build has a sanitizer of its own"
[[ $mpicc ]] || skip "there is no compiler for this MPI"
command -v valgrind >/dev/null || skip "valgrind is not installed (Debian: valgrind)"
cd "$scratch" || fail "no scratch directory"

compile() {
    local compiler
    read -ra compiler <<<"$mpicc"
    succeeds "${compiler[@]}" -g "$TEST_SRCDIR/tests/shim/mpi/checked.c" "$@"
}

# UCX patches the functions that both tools wrap. The host's leaks are not the subject.
export UCX_MEM_EVENTS=no UCX_HANDLE_ERRORS=none ASAN_OPTIONS=detect_leaks=0 PGSHIM_POLITE=off
# Through a plugin the host may load Mesa's OpenCL, whose exceptions end a sanitized C program.
export HWLOC_PLUGINS_PATH=/nowhere

compile -fsanitize=address -o sanitized
run_suite 2 PGSHIM_ALGORITHM=single-copy ./sanitized
output_has '^pgshim: MPI_Scatter +shm .* single-copy$'

compile -fsanitize=address -DOWN_OPTIONS -o with_options
succeeds run_plain 2 PGSHIM_REPORT=1 "$TEST_BUILDDIR/pgshim-run" ./with_options
output_has '^pgshim: MPI_Scatter +shm '

# The kernel's copy, a peer's, and pgshim's own loops.
for call in Bcast Scatter Allreduce; do
    fails run_preloaded 2 ./sanitized $call
    output_has 'AddressSanitizer: heap-buffer-overflow'
    output_has "in (P?MPI_$call|make_call) "
done

# One rank is enough, and quicker. Only errors in the program or in pgshim count, not the host's.
compile -o plain
for shared in 0 1; do
    job=(env "LD_PRELOAD=$preload" PGSHIM_REPORT=1 PGSHIM_ALGORITHM=single-copy
        "PGSHIM_SHARED_ALLOC_MEM=$shared")
    tool=(valgrind --quiet --read-inline-info=no --num-callers=2 --fullpath-after=)
    if ((shared)); then
        succeeds mpi_job -n 1 "${job[@]}" ./plain : -n 1 "${job[@]}" "${tool[@]}" ./plain
    else
        succeeds mpi_job -n 1 "${job[@]}" "${tool[@]}" ./plain : -n 1 "${job[@]}" ./plain
    fi
    output_has '^pgshim: MPI_Scatter +shm '
    output_lacks '^==[0-9]+== +(at .*(checked\.c|/(algos|core|shim)/|libpgshim)|.*process_vm)'
done
