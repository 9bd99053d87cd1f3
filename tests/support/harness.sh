#!/bin/bash
# The harness itself: a failure on one rank ends the job, and a run of no tests is no success.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
program=$TEST_BUILDDIR/tests/support/harness

succeeds run_plain 2 "$program"
output_has '100%: Checks: 1,'

fails run_plain 2 "$program" --failing-rank=0 --failing-rank=1
output_has 'harness.c:[0-9]+: FAILED on rank 1 of 2 in one_rank_may_fail: .*test_rank == 1'
output_has 'while: trying 2 ranks'

fails run_plain 1 CK_RUN_CASE=misspelt "$program"
fails run_plain 1 "$program" --failing=1
output_has 'no test that ran takes the option --failing=1'
fails run_plain 1 "$program" --failing-rank=last
output_has "failing-rank needs a whole number, not 'last'"

fails "$TEST_SRCDIR/tests/run" support/misspelt
output_has "there is no test 'support/misspelt'"

# A parameter of a test is an option or an argument, so these are all the variables.
capture grep -rIE --include='*.'{c,h,py,sh} '\<TEST_[A-Z]' "$TEST_SRCDIR/tests"
sed -i -E 's/\<TEST_(SRCDIR|BUILDDIR|MPIEXEC|PYTHON|TIMEOUT)\>//g; /\<TEST_[A-Z]/!d' "$output"
output_lacks .
