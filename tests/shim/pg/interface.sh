#!/bin/bash
# The headers, the exported pg_* functions and the man pages must tell of the same API.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

cd "$TEST_SRCDIR"
read -ra compiler <<<"$mpicc"

# The declarations without comments or blanks, one to a line.
declarations() {
    tr -d ' \t\n' | grep -oE '\bpg_[a-z_]+\([^()]*\);' | sort
}
"${compiler[@]}" -E -P -Iinclude include/pg_mpi.h | sed -n '/^typedef struct pg_group /,$p' |
    sed 's/_Bool/bool/g; s/\bpg_[a-z_]*(/;&/; /^typedef void/d' | declarations >"$scratch/declared"
nm -D --defined-only "$library" | awk '$3 ~ /^pg_/ { print $3 }' | sort >"$scratch/exported"
cut -d'(' -f1 "$scratch/declared" | sort | diff - "$scratch/exported" ||
    fail "the headers (<) and the library (>) differ"
[[ -s $scratch/exported ]] || fail "the library exports no pg_* function"

while read -r declaration; do
    name=${declaration%%(*}
    page=man/man3/$name.3
    [[ -f $page ]] || fail "$name has no man page"
    grep -q "$page" man/Makefile.inc || fail "$page is not installed"
    link=$(sed -n 's/^\.so //p' "$page")
    sed -n '/^\.SH SYNOPSIS/,/^\.fi/{ s/^\.BI\? //; s/"//g; s/\bpg_[a-z_]*(/;&/; p; }' \
        "man/${link:-man3/$name.3}" | declarations >"$scratch/shown"
    grep -qxF "$declaration" "$scratch/shown" || fail "the man page of $name lacks $declaration"
done <"$scratch/declared"

grep -oE 'PG_ERR_[A-Z_]+' include/pg.h | sort -u | while read -r error; do
    grep -q "$error" man/pgshim.7.in || fail "pgshim(7) does not explain $error"
done

# pg.h needs no MPI, and is strict C99 and C++11.
echo '#include "pg.h"
int main(void) { pg_group_options o = PG_GROUP_OPTIONS_INIT; pg_op_options p = PG_OP_OPTIONS_INIT;
    return o.tag || !p.width || !pg_version(); }' \
    >"$scratch/use.c"
strict=(-Wall -Wextra -pedantic -Werror -Iinclude -c "$scratch/use.c" -o "$scratch/use.o")
succeeds cc -std=c99 "${strict[@]}"
command -v c++ >/dev/null || skip "there is no C++ compiler for the last check"
succeeds c++ -x c++ -std=c++11 "${strict[@]}"
succeeds nm "$scratch/use.o"
output_has ' U pg_version$'
