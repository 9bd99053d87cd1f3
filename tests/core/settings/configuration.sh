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
fails sh -c '"$@" >/dev/full' - "$info" --rules
output_has '^pgshim: cannot write the output: No space left'
succeeds "$info" --algorithms
output_has '^stream$'
output_lacks ' '

# The file's settings, however they are typed, and the environment's over them.
file=$scratch/settings.conf
printf '\xef\xbb\xbf# Ours\r\n\r\n  Timeout = 10 MIN # long\r\nexport PGSHIM_TRACE="a # b"\r' >"$file"
printf 'pgshim_chunk=1k\nPGSHIM_CHUNK\t=4k\nPGSHIM_REPORT_JSON=run#1.json\nPGSHIM_REPORT=yes' >>"$file"
succeeds env PGSHIM_SETTINGS="$file" "$info"
for line in TIMEOUT=600 'TRACE=a # b' CHUNK=4KiB 'REPORT_JSON=run#1.json' REPORT=1; do
    output_has "^  PGSHIM_$line  "
done
succeeds env PGSHIM_SETTINGS="$file" PGSHIM_TIMEOUT=5 PGSHIM_TRACE= "$info"
output_has '^  PGSHIM_TIMEOUT=5  '
output_has '^  PGSHIM_TRACE=$'
output_has '^  PGSHIM_CHUNK=4KiB  '
succeeds run_preloaded 2 PGSHIM_SETTINGS="$file" PGSHIM_TRACE= PGSHIM_REPORT_JSON= "$app" 10
output_has '^pgshim: MPI_Allreduce +shm +20 '

printf 'export\tPGSHIM_CHUNK=4k\nPGSHIM_TRACE=trace.json\n' >"$file"
succeeds env PGSHIM_SETTINGS="$file" "$info"
output_has '^  PGSHIM_CHUNK=4KiB  '
succeeds env PGSHIM_SETTINGS="$file" PGSHIM_TRACE=0 PGSHIM_REPORT_JSON=Off "$info"
output_has '^  PGSHIM_TRACE=$'
output_has '^  PGSHIM_REPORT_JSON=$'
succeeds env PGSHIM_SETTINGS="$file"$'\r' PGSHIM_TRACE=$'./0\r' "$info"
output_has '^  PGSHIM_TRACE=\./0  '
succeeds run_preloaded 2 PGSHIM_ALGORITHM=' host ' PGSHIM_REPORT=1 PGSHIM_WARMUP=0 "$app" 10
output_has '^pgshim: MPI_Allreduce +host +20 '

# refuses LINE MESSAGE
refuses() {
    printf '# Ours\r\n%b\nPGSHIM_CHUNK=4k\n' "$1" >"$file"
    fails env PGSHIM_SETTINGS="$file" "$info"
    output_has "^pgshim: settings file $file, line 2: $2"
}

refuses PGSHIM_TIMEOUT=soon 'PGSHIM_TIMEOUT=soon is not valid: it takes seconds'
refuses timout=5 'there is no setting timout; did you mean PGSHIM_TIMEOUT\?'
refuses 'PGSHIM_TIMEOUT 5' 'a line takes the form PGSHIM_NAME=value'
refuses 'PGSHIM_TRACE="a' 'a value that starts with a quote must end with it'
refuses PGSHIM_SETTINGS=other 'PGSHIM_SETTINGS works only in the environment'
refuses mpi_library=/opt/mpi 'PGSHIM_MPI_LIBRARY works only in the environment'
refuses 'P\0G\0' 'this is not UTF-8 text'
refuses "$(printf '%01024d' 0)" 'the line is longer than 1023 bytes'
output_has '^  PGSHIM_CHUNK=4KiB  '
fails env PGSHIM_SETTINGS="$scratch" "$info"
output_has '^pgshim: cannot read the settings file .*: Is a directory'
fails run_preloaded 2 PGSHIM_SETTINGS="$scratch/none" "$app" 1
output_has '^pgshim: cannot read the settings file .*/none: No such file'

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
