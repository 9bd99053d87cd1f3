#!/bin/bash
# Starting and ending the native API in every order, in silence.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

ranks=2
story() {
    succeeds run_plain "$ranks" "${@:2}" "$TEST_BUILDDIR/tests/shim/pg/lifecycle" "$1"
    # A host may itself complain at the end of a collective that nobody joined.
    output_lacks "$([[ $1 == unjoined_work ]] && echo pgshim || echo .)"
}

story pg_owns_mpi
story pg_owns_mpi PGSHIM_DISABLE=1
story program_owns_mpi
story mpi_starts_and_ends_unseen
story callback_in_pg_finalize
story callback_in_mpi_finalize
story callback_in_unseen_finalize
story last_rank_left
story last_rank_left PGSHIM_PROGRESS_THREAD=off
ranks=3 story last_member_waits_for_something_else
ranks=3 story last_member_without_threads
story many_groups
story unjoined_work
story unjoined_work PGSHIM_PROGRESS_THREAD=off
story timeout_from_setting PGSHIM_TIMEOUT=60
story bad_setting PGSHIM_CHUNK=lots
story thread_without_threads PGSHIM_PROGRESS_THREAD=on

lifecycle=$TEST_BUILDDIR/tests/shim/pg/lifecycle
succeeds mpi_job -n 1 "$lifecycle" only_pg_init : -n 1 "$lifecycle" mpi_init_first
output_lacks .

# Under another MPI's launcher, each process is a job of its own.
succeeds timeout "$TEST_TIMEOUT" env SLURM_STEP_NUM_TASKS=3 "$lifecycle" only_pg_init
output_has '^pgshim: warning: the launcher started 3 ranks, but .* runs each as a job of its own'
succeeds run_plain 1 SLURM_STEP_NUM_TASKS=3 "$lifecycle" only_pg_init
output_lacks .
