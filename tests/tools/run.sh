#!/bin/bash
# pgshim-run, in the build tree and in a prefix that holds builds for several ABIs.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
run=$TEST_BUILDDIR/pgshim-run
export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0

succeeds "$run" --print-library
[ "$(cat "$output")" -ef "$TEST_BUILDDIR/.libs/libpgshim.so" ] || fail_with_output "another library"

# What was preloaded stays, behind pgshim, and the program's arguments and status are its own.
succeeds env LD_PRELOAD=libm.so.6 "$run" printenv LD_PRELOAD
output_has '^/.*/libpgshim\.so[.0-9]*:libm\.so\.6$'
succeeds "$run" -- printf '[%s]' --help 'a b' ''
output_has '^\[--help\]\[a b\]\[\]$'
fails "$run" sh -c 'exit 42'
((status == 42)) || fail "exit status $status"

fails "$run"
output_has '^pgshim: .*needs a program'
fails "$run" -n 2 true
output_has 'goes after the launcher'
fails "$run" --abi lam true
output_has 'mpich, openmpi or abi'
fails "$run" no-such-program
((status == 127)) || fail "exit status $status"
output_has '^pgshim: cannot run no-such-program: No such file'

# A prefix, with a blank in its name, and programs linked to stand-ins with each MPI's soname.
prefix="$scratch/my prefix"
mkdir -p "$prefix/bin"
cp "$run" "$prefix/bin"
run=$prefix/bin/pgshim-run
echo 'int main(void) { return 0; }' >"$scratch/empty.c"

add_build() {
    local directory=$prefix/lib/pgshim/$1
    mkdir -p "$directory"
    cc -shared -fPIC "$scratch/empty.c" -o "$directory/libpgshim.so"
    "$TEST_SRCDIR/tools/link-abi" "$1" "$directory" "$prefix/bin" "$prefix/lib" add
}

program_for() {
    cc -shared -fPIC "$scratch/empty.c" -Wl,-soname,"$1" -o "$scratch/$1"
    cc "$scratch/empty.c" -Wl,--no-as-needed "$scratch/$1" -Wl,-rpath,"$scratch" -o "$scratch/app"
}

picks() {
    succeeds "${@:2}"
    output_has "/lib/pgshim/$1/libpgshim.so$"
}

add_build abi
add_build mpich
program_for libmpi.so.40
fails "$run" "$scratch/app"
output_has 'has no pgshim for Open MPI'
add_build openmpi
for pair in libmpi.so.40=openmpi libmpich.so.12=mpich libmpi.so.12=mpich libmpi_abi.so.1=abi; do
    program_for "${pair%=*}"
    picks "${pair#*=}" env PATH="$scratch:$PATH" "$run" --print-library app
done
picks openmpi "$run" --abi=openmpi --print-library "$scratch/app"

# A program that is linked to no MPI gets the library that picks later.
cc -shared -fPIC "$scratch/empty.c" -o "$prefix/lib/libpgshim-auto.so"
succeeds "$run" cat /proc/self/maps
output_has 'my prefix/lib/libpgshim-auto.so'
output_lacks 'libpgshim.so'

# Removing a later build leaves the first one's links alone.
"$TEST_SRCDIR/tools/link-abi" mpich "$prefix/lib/pgshim/mpich" "$prefix/bin" "$prefix/lib" remove
[ "$prefix/lib/libpgshim.so" -ef "$prefix/lib/pgshim/abi/libpgshim.so" ] || fail "the link moved"
[ ! -L "$prefix/lib/pkgconfig/pgshim-mpich.pc" ] || fail "a link was left behind"

mv "$prefix/lib" "$prefix/lib64"
succeeds "$run" --abi=abi --print-library
output_has 'my prefix/lib64/pgshim/abi/libpgshim.so$'
