#!/bin/bash
# Under ThreadSanitizer: the progress thread and the program's own threads, in the native API and in
# MPI's messages.
# `make check-tsan` runs this.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

[[ $sanitizer == *libtsan* ]] || fail "this build has no ThreadSanitizer"
# The sanitizer cannot see the host's own atomics.
export TSAN_OPTIONS='halt_on_error=1 ignore_noninstrumented_modules=1'
# Nor can it see a peer pass its ring from one thread's team to another's, which orders the only
# stores into a peer's slots. tests/core/shm/threads checks that with both ends in view.
echo race:reduce_my_share >"$scratch/unseen"
TSAN_OPTIONS+=" suppressions=$scratch/unseen"
suite=("$TEST_BUILDDIR/tests/shim/pg/suite")
with_fixed_addresses suite
succeeds run_plain 2 PGSHIM_REPORT=1 PGSHIM_WARMUP=0 "${suite[@]}"
succeeds run_plain 2 "${suite[@]}" --path=any
messages=(env "LD_PRELOAD=$preload" "$TEST_BUILDDIR/tests/algos/messages/semantics")
with_fixed_addresses messages
door=(env "LD_PRELOAD=$preload" "$TEST_BUILDDIR/tests/shim/mpi/door")
with_fixed_addresses door
succeeds run_plain 2 PGSHIM_WARMUP=0 CK_RUN_CASE=nonblocking "${door[@]}" --path=any
for case in threads progress; do
    succeeds run_plain 2 "CK_RUN_CASE=$case" "${messages[@]}" --threads --path=any
done
