#!/bin/bash
# pgshim-report with old and bad files, and pgshim-run --compare.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"
run=$TEST_BUILDDIR/pgshim-run
export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0

# A report as the first release wrote it, also after an editor has had it.
cp "$here/format-1.json" old.json
succeeds pgshim_report old.json
output_has 'Rank 1 causes'
grep -q MPI_Barrier old.html || fail "the page lacks a call"
{ printf '\xef\xbb\xbf\n' && sed 's/$/\r/' old.json; } >edited.json
succeeds pgshim_report edited.json -o page.html
output_has '^The page is page.html$'

# refuses CONTENTS MESSAGE
refuses() {
    printf %s "$1" >bad.json
    fails pgshim_report bad.json
    output_has "^pgshim-report: cannot use bad.json: $2"
    [[ ! -e bad.html ]] || fail "there is a page all the same"
}
refuses '' 'it is empty'
refuses "$(head -c 200 old.json)" 'it is not JSON'
refuses '[]' 'the whole is not an object'
refuses '{"traceEvents": []}' 'it is a trace'
refuses '{"format": 2, "calls": []}' 'it has format 2'
refuses '{"format": 1, "ranks": 1, "calls": [{"call": 3}]}' 'calls\[0\].call is not a string'
refuses '{"format": 1, "ranks": NaN, "calls": []}' 'ranks is out of range'
fails pgshim_report missing.json
output_has 'cannot read missing.json: No such file'
fails pgshim_report old.json -o old.json
cmp old.json "$here/format-1.json" || fail "the report is lost"

to_full_disk() {
    "$@" >/dev/full
}
fails to_full_disk pgshim_report old.json
[[ $(<"$output") == 'pgshim-report: cannot write the output: No space left on device' ]] ||
    fail_with_output "not just the cause"

# No page belongs beside a stream.
mkfifo pipe
timeout "$TEST_TIMEOUT" cp old.json pipe &
fails pgshim_report pipe
wait $!
output_has 'pipe is a stream, so name the page with -o'
fails pgshim_report /dev/fd/3 3<old.json
output_has 'name the page with -o'
succeeds pgshim_report <(cat old.json) -o page.html

# Only the runs with pgshim have it, they take turns, and each gets all the input.
echo word >input
# shellcheck disable=SC2016 # the inner shell expands it
succeeds "$run" --compare --runs 2 sh -c 'read -r word; echo "$word ${LD_PRELOAD##*/}" >>log' <input
[[ $(sed 's/\.so.*//' log | xargs) == 'word libpgshim word word libpgshim word' ]] || fail "$(cat log)"
output_has '^pgshim: without pgshim +[0-9.]+ s \(the median of 2 runs'
# shellcheck disable=SC2016
succeeds "$run" --compare sh -c '[ "$LD_PRELOAD" ] || sleep 1'
output_has 'runs [1-9][0-9]*\.[0-9]+ times as fast, and takes [0-9.]+% less time'

fails "$run" --compare sh -c 'exit 42'
((status == 42)) || fail "exit status $status"
output_has 'the run with pgshim has failed'
fails run_plain 1 "$run" --compare true
output_has 'goes before the launcher'
fails "$run" --compare --runs none true
output_has "takes a number from 1 to 1000, not 'none'"

read -ra launcher <<<"$TEST_MPIEXEC"
echo PGSHIM_REPORT_JSON=run.json >site.conf
for setting in PGSHIM_SETTINGS=site.conf PGSHIM_REPORT_JSON=run.json; do
    rm -f run.json run.without.json
    succeeds timeout "$TEST_TIMEOUT" env "$setting" "$run" --compare "${launcher[@]}" \
        -n 2 "$run" "$TEST_BUILDDIR/tests/core/report/scenes" late allreduce 0 100 </dev/null
    output_has 'run: pgshim-report run.without.json run.json$'
    succeeds test -s run.json -a -s run.without.json
done
PGSHIM_REPORT_JSON="-it's; so.json" succeeds "$run" --compare true
output_has "run: pgshim-report '\./-it'\\\\''s; so.without.json' '\./-it'\\\\''s; so.json'$"
succeeds pgshim_report run.without.json run.json
output_has '^before: .* pgshim switched off$'
output_has '^after: .* pgshim [0-9]'
output_has '(faster|slower|same) +MPI_Allreduce$'
succeeds pgshim_report old.json run.json
output_has 'gone +MPI_Barrier$'
