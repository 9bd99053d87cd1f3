#!/bin/bash
# Two ranks on one CPU, with no setting: no way of waiting burns the core.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

door=$TEST_BUILDDIR/tests/shim/mpi/door
cpu=$(first_cpu)
for messages in PGSHIM_MESSAGES={auto,off}; do
    succeeds run_preloaded 2 "$messages" CK_RUN_CASE=polite taskset -c "$cpu" "$door" --path=any
    grep 'of the CPU' "$output"
done
