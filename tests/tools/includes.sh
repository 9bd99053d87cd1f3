#!/bin/bash
# What `make lint` runs finds each kind of wrong include.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
check=$TEST_SRCDIR/tools/check-includes

# tree FILE:HEADER...: a source tree with these includes.
tree() {
    local pair
    rm -rf "$scratch/tree"
    mkdir -p "$scratch"/tree/{shim/{mpi,pg},gpu,algos/shm,core/{engine,new}}
    for pair; do
        echo "#include \"${pair#*:}\"" >>"$scratch/tree/${pair%:*}"
    done
    echo "$scratch/tree"
}

succeeds "$check" "$(tree gpu/a.c:gpu/a.h gpu/a.c:gpu/b.h gpu/b.h:core/engine/c.h)"
fails "$check" "$(tree core/engine/c.c:algos/shm/d.h)"
output_has 'core/engine/c.c includes algos/shm/d.h, which is in a layer above'
fails "$check" "$(tree shim/mpi/e.c:shim/pg/f.h)"
output_has 'the other door'
fails "$check" "$(tree gpu/a.c:core/new/g.h)"
output_has 'outside the layers'
fails "$check" "$(tree gpu/a.c:gpu/b.h gpu/b.c:gpu/c.h gpu/c.h:gpu/a.h)"
output_has 'include each other'
