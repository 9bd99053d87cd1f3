#!/bin/bash
# differential.sh [COUNT [SEED]]: random programs of 250 calls, COUNT in each of five set-ups.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/shim/mpi/differential
count=${1:-4}
seed=${2:-0}

run_programs() {
    run_suite "$@" --seed="$seed" --programs="$count"
    seed=$((seed + count))
}

run_programs 2 "$program"
run_programs 3 PGSHIM_CHUNK=4KiB PGSHIM_ISA=portable "$program"
run_programs 4 PGSHIM_WARMUP= "$program" --path=any
run_programs 5 PGSHIM_SINGLE_COPY=0 PGSHIM_BYPASS_CACHE=on PGSHIM_ISA=avx2 "$program"
run_programs 8 "$program"
