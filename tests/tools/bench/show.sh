#!/usr/bin/env bash
# pgshim-bench's figures from known samples, and its answers to bad input.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

bench=$TEST_BUILDDIR/pgshim-bench
samples=$scratch/samples
cat >"$samples" <<'END'
# The subject's medians are 1 and 8 microseconds, and the best rival's are 8 and 4.
new bcast 1024 8e-6
new bcast 8 1e-6
new bcast 8 50e-6
new bcast 8 0.5e-6

old bcast 8 7e-6
old bcast 8 9e-6
old bcast 1024 20e-6
other bcast 8 30e-6
other bcast 1024 4e-6
other barrier 0 1e-6
END

succeeds "$bench" --load "$samples" --svg "$scratch/chart.svg" --title 'two sizes'
output_has '^bcast +8B +1.00 +8.00 +30.0 +8.00x old$'
output_has '^bcast +1KiB +8.00 +20.0 +4.00 +0.50x other$'
output_has '^barrier +- +- +1.00$'
output_has '^geometric mean of 2: 2.00x; worst: 0.50x, bcast 1KiB$'

succeeds cat "$scratch/chart.svg"
output_has '>two sizes<'
output_has '2.00x by geometric mean, 0.50x at worst'
output_lacks 'nan|inf'
# The scale runs from 0.5x to 8x over 264 pixels, so the bars are three steps up and one down.
output_has "<rect .* y='92.0' .* height='198.0'"
output_has "<rect .* y='290.0' .* height='66.0'"

succeeds "$bench" --load "$samples" --overheads
output_has '^bcast +1KiB .* \+4000 ns \+100.0%$'

succeeds "$bench" --load <(cat "$samples" - <<<$'new halo 2048 1e-6\nold halo 2048 16e-6') --messages
output_has '^geometric mean of 3: 4.00x; of 2 up to 1KiB: 2.00x; worst: 0.50x, bcast 1KiB$'

succeeds "$bench" --load "$samples" --json
python3 - "$output" <<'END' || fail_with_output "wrong JSON"
import json, sys
results = json.load(open(sys.argv[1]))
assert results["geometric_mean"] == 2 and results["worst"]["bytes"] == 1024
assert results["rows"][0]["seconds"] == {"new": 1e-6, "old": 8e-6, "other": 30e-6}
assert "speedup" not in results["rows"][2]
END

cat >"$scratch/moving" <<'END'
new bcast 8 1e-6 70e-9
new bcast 8 6e-6 250e-9
new bcast 8 90e-6
old bcast 8 3e-6 80e-9
old bcast 8 9e-6 260e-9
END
succeeds "$bench" --load "$scratch/moving" --distance near
output_has '^bcast +8B +1.00 +3.00 +3.00x'
succeeds "$bench" --load "$scratch/moving" --distance far
output_has '^bcast +8B +6.00 +9.00 +1.50x'

# Any name that --alone takes loads, also after a byte order mark, and makes valid JSON.
printf '\xef\xbb\xbfchunk=16K bcast 8 1e-6\r\ncaf\xc3\xa9,\x01\xff bcast 8 2e-6\n' >"$scratch/named"
succeeds "$bench" --load "$scratch/named" --json
output_has '"chunk=16K": .*"café,\?\?": '
succeeds "$bench" --load "$samples" --json --title $'caf\xc3\xa9\x1b\xff'
output_has '"title": "café\?\?"'

refuses() {
    fails "$bench" "${@:2}"
    output_has "^pgshim: .*$1"
}

refuses "'alreduce' is none of .* allreduce" --collectives bcast,alreduce
refuses "'hallo' is none of .* halo" --messages --patterns hallo
refuses 'add --messages' --patterns halo
refuses 'scan is not of this mode; add --second-grid' --messages --patterns halo,scan
refuses '12 is not a multiple of 8' --messages --sizes 8,12
refuses "'6' is not a multiple of 4" --sizes 6
refuses "'' is not a multiple of 4" --sizes 8,
refuses "'0' is not a number from 1" --rounds 0
refuses "'soon' is not a time" --time soon
refuses 'neither malloc nor mpi' --memory stack
refuses 'no sample was taken at that distance' --load "$samples" --distance far
refuses 'picks from saved samples' --distance near
refuses 'choose one' --sweep --limits
refuses '--sizes needs a value' --sizes
refuses 'make sense of --fast' --fast
refuses 'make sense of -fast' -fast
refuses 'would replace the samples' --load "$samples" --svg "$samples"
refuses "cannot read $scratch/none" --load "$scratch/none"
refuses 'cannot read .*: Is a directory' --load "$scratch"
refuses 'at most 47 bytes' --load "$samples" --alone "$(printf %048d 0)"
refuses 'would be a comment' --load "$samples" --alone '#1' --save "$scratch/saved"
refuses "cannot write $scratch/none/chart" --load "$samples" --svg "$scratch/none/chart"
output_has '^geometric mean'
echo 'new bcast 8 fast' >>"$samples"
refuses 'samples:13: expected' --load "$samples"
