#!/bin/bash
# The MPI door's promises beyond right answers.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
door=$TEST_BUILDDIR/tests/shim/mpi/door

# run_case NAME RANKS [NAME=VALUE...]
run_case() {
    run_suite "$2" "CK_RUN_CASE=$1" "${@:3}" "$door"
}

for ranks in 2 4; do
    run_case reported $ranks
    run_case alltoallw $ranks
    run_case direct $ranks
    run_case passed-on $ranks
    run_case arrivals $ranks
    run_case lifetime $ranks
    run_case neighborhood $ranks
    run_case nonblocking $ranks
    run_case tolerated $ranks
    run_suite $ranks CK_RUN_CASE=threads MALLOC_PERTURB_=165 "$door" --threads
done
run_case arrivals 2 PGSHIM_REPORT= # then polls take their shortest way to the host
run_case arrivals 2 PGSHIM_MESSAGES=off
run_case arrivals 2 OMPI_MCA_mpi_yield_when_idle=1
for watched_by in PGSHIM_{POLITE={off,on},REPORT=1,TIMEOUT=100}; do
    succeeds run_preloaded 2 "$watched_by" CK_RUN_CASE=left-early "$door" --path=any
done
for case in neighborhood nonblocking; do
    succeeds run_preloaded 3 PGSHIM_WARMUP=0 CK_RUN_CASE=$case "$door" --path=any
done
run_case alltoallw 1
run_case alltoallw 3 PGSHIM_CHUNK=64
printf 'pgshim-tuning 1\nalltoall bytes=131072- algorithm=single-copy\n' >"$scratch/rules"
for ranks in 1 2 3 4 5; do
    run_case ragged $ranks "PGSHIM_TUNING=$scratch/rules"
done
run_case same-bits 4
run_case flat-warm 2
run_case back-off 2 PGSHIM_WARMUP=2

# An empty setting is the default, under which a new communicator starts on the host.
run_case same-bits 4 PGSHIM_WARMUP= PGSHIM_REPRODUCIBLE=1
run_case flat 2 PGSHIM_WARMUP=
run_case warm-up 3 PGSHIM_WARMUP=
run_case scan-warm-up 3 PGSHIM_WARMUP=
run_case scan-warm-up 17 PGSHIM_WARMUP=
run_case ragged-warm-up 3 PGSHIM_WARMUP=
run_case eager 2 PGSHIM_WARMUP=
run_case eager 2
run_case nonblocking 3 PGSHIM_WARMUP=
for ranks in 1 2 3; do
    run_case host-bugs $ranks PGSHIM_WARMUP=
done
run_case host-bugs 3 PGSHIM_SHM_LIMIT=0 # and where there is nothing but the host
run_case isolated 3 PGSHIM_WARMUP=1
