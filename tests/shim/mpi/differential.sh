#!/bin/bash
# Random programs of 250 calls each: TEST_PROGRAMS of them in each of five set-ups, from TEST_SEED.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
export TEST_PROGRAMS=${TEST_PROGRAMS:-4}
seed=${TEST_SEED:-0}

run_programs() {
    run_suite "$1" "TEST_SEED=$seed" "${@:2}" "$TEST_BUILDDIR/tests/shim/mpi/differential"
    seed=$((seed + TEST_PROGRAMS))
}

run_programs 2
run_programs 3 PGSHIM_CHUNK=4KiB PGSHIM_ISA=portable
run_programs 4 PGSHIM_WARMUP= TEST_PATH=any
run_programs 5 PGSHIM_SINGLE_COPY=0 PGSHIM_BYPASS_CACHE=on PGSHIM_ISA=avx2
run_programs 8
