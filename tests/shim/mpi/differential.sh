#!/bin/bash
# differential.sh [COUNT [SEED [host]]]: COUNT random programs in each of five set-ups with the
# report, and half as many in two without. A program has 250 collectives and about 300 messages.
# `host` leaves the messages to the host.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/shim/mpi/differential
count=${1:-4}
seed=${2:-0}
message_path=shm
if [[ ${3:-} == host ]]; then
    export PGSHIM_MESSAGES=off
    message_path=any
fi

run_programs() {
    run_suite "$@" --seed="$seed" --programs="$count" --message-path="$message_path"
    grep '^checked' "$output"
    seed=$((seed + count))
}

run_programs 2 "$program"
run_programs 3 PGSHIM_CHUNK=4KiB PGSHIM_ISA=portable "$program" --threads
run_programs 4 PGSHIM_WARMUP= "$program" --path=any
run_programs 5 PGSHIM_SINGLE_COPY=0 PGSHIM_BYPASS_CACHE=on PGSHIM_ISA=avx2 "$program"
run_programs 8 "$program"

count=$(((count + 1) / 2)) message_path=any
run_programs 2 PGSHIM_REPORT= "$program" --path=any --threads
run_programs 3 PGSHIM_REPORT= "$program" --path=any
