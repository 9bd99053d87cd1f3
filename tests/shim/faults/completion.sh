#!/bin/bash
# Under every diagnostic setting, and when crowded, requests complete and errors reach their handlers
# as on the host.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
completion=("$TEST_BUILDDIR/tests/shim/faults/completion" "--file=$scratch/file")

succeeds run_plain 2 "${completion[@]}"
grep '^outcome' "$output" >"$scratch/host"
output_has '^outcome of truncated_message by Wait: .*(raised|and) 1 '

same_as_host() {
    succeeds run_preloaded 2 "$@" "${completion[@]}"
    grep '^outcome' "$output" | diff "$scratch/host" - || fail "the outcomes differ under $*"
}

same_as_host PGSHIM_TIMEOUT=60
same_as_host PGSHIM_TIMEOUT=0.01 PGSHIM_ON_TIMEOUT=warn
output_has 'timed out after 0.01 s'
same_as_host PGSHIM_POLITE=on
same_as_host PGSHIM_POLITE=on PGSHIM_TIMEOUT=60 PGSHIM_MESSAGES=off
same_as_host PGSHIM_REPORT=1 "PGSHIM_TRACE=$scratch/trace" "PGSHIM_REPORT_JSON=$scratch/report"
