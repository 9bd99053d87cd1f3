#!/bin/bash
# configure refuses what would otherwise fail late, or install nothing to preload.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
[[ ! -e $TEST_SRCDIR/config.status ]] || skip "a tree that is configured in place allows no second build"
cd "$scratch"

fails "$TEST_SRCDIR/configure" --quiet --disable-shared
output_has 'drop --disable-shared'
for option in prefix exec-prefix libdir; do
    fails "$TEST_SRCDIR/configure" --quiet "--$option=/opt/my tools"
    output_has 'a path with a blank'
done
