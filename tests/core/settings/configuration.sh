#!/bin/bash
# Settings and tuning files as pgshim-info and a job meet them.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
info=$TEST_BUILDDIR/pgshim-info
app=$TEST_BUILDDIR/tests/core/report/report_app
sample=$TEST_SRCDIR/tests/algos/select/tuning-format-1

succeeds env PGSHIM_CHUNK=4k PGSHIM_REPROT=1 PGSHIM_ISA=portable "$info"
output_has '^  version +(MPICH|Open MPI|Intel MPI) [0-9]'
output_has '^  cores +[1-9]'
output_has '^  instruction set +portable'
output_has '^  PGSHIM_CHUNK=4KiB +\(default: 0\)'
output_has 'unknown setting PGSHIM_REPROT .* did you mean PGSHIM_REPORT\?'
grep -o '"[A-Z_]*",' "$TEST_SRCDIR/core/settings/settings.def" | tr -d '",' | grep . >"$scratch/names"
while read -r name; do
    output_has "^  PGSHIM_$name="
done <"$scratch/names"
fails env PGSHIM_TIMEOUT=soon "$info"
output_has '^pgshim: PGSHIM_TIMEOUT=soon is not valid'
fails env PGSHIM_ALGORITHM=quickest "$info"
output_has '^pgshim: PGSHIM_ALGORITHM=quickest is not valid'
succeeds "$info" --algorithms
output_has '^stream$'
output_lacks ' '

# rules_of FILE: what pgshim makes of it must be the sample's rules.
rules_of() {
    succeeds env PGSHIM_TUNING="$1" "$info" --rules
    sed '1,/^# from/d; /^# /,$d' "$output" | diff "$sample.rules" - || fail "misread $1"
}

rules_of "$sample.conf"
sed 's/$/\r/' "$sample.conf" | tr '[:lower:]' '[:upper:]' | iconv -t UTF-16 >"$scratch/windows"
rules_of "$scratch/windows"

# Rank 0's file rules every rank, whatever the others have.
printf 'pgshim-tuning 1\nallreduce algorithm=fold\nbcast algorithm=host\n' >"$scratch/other"
on=(env LD_PRELOAD="$preload" PGSHIM_REPORT=1 PGSHIM_WARMUP=0)
succeeds mpi_job -n 1 "${on[@]}" PGSHIM_TUNING="$sample.conf" "$app" 10 : \
    -n 1 "${on[@]}" PGSHIM_TUNING="$scratch/other" "$app" 10 : -n 1 "${on[@]}" "$app" 10
output_has '^pgshim: MPI_Allreduce +host +30 '
output_has '^pgshim: MPI_Bcast +shm +9 .* stream$'

echo 'gather bytes=lots algorithm=host' >>"$scratch/other"
fails run_preloaded 2 PGSHIM_TUNING="$scratch/other" "$app" 1
output_has '^pgshim: tuning file .*/other, line 4: bytes=lots is not valid'
fails run_preloaded 2 PGSHIM_TUNING="$scratch/none" "$app" 1
output_has '^pgshim: cannot read the tuning file .*/none: No such file'
