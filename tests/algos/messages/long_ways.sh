#!/bin/bash
# Long messages go in pieces until too many ranks share a CPU.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
cpu=$(first_cpu)
on_one_cpu=(PGSHIM_BYPASS_CACHE=off taskset -c "$cpu" "$TEST_BUILDDIR/tests/algos/messages/long_ways")

succeeds run_preloaded 4 "${on_one_cpu[@]}"
succeeds run_preloaded 5 "${on_one_cpu[@]}" --kernel
