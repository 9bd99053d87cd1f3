#!/bin/bash
# sanitize.sh NAME SANITIZERS MAKE_ARGUMENT...: in an out-of-tree build, configures another like it
# in sanitize-NAME/, with GCC's sanitizers, and runs make there.
set -euo pipefail
directory=sanitize-$1
flags="-O1 -g1 -fno-omit-frame-pointer -fsanitize=$2 -fno-sanitize-recover=all"

if [[ ! -e $directory/Makefile ]]; then
    options=()
    eval "options=($(./config.status --config))"
    mkdir -p "$directory"
    (cd "$directory" && "$TEST_SRCDIR/configure" -q "${options[@]}" --disable-werror CFLAGS="$flags")
fi
exec "${MAKE:-make}" -C "$directory" "${@:3}"
