#!/bin/bash
# The harness itself: a failure on one rank ends the job, and a run of no tests is no success.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/support/harness

succeeds run_plain 2 "$program"
output_has '100%: Checks: 1,'

fails run_plain 2 TEST_FAIL=1 "$program"
output_has 'harness.c:[0-9]+: FAILED on rank 1 of 2 in last_rank_may_fail: .*test_rank == 1'
output_has 'while: trying 2 ranks'

fails run_plain 1 CK_RUN_CASE=misspelt "$program"
