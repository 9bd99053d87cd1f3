#!/bin/bash
# Datatype layouts against the host's MPI_Pack.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

succeeds run_plain 1 "$TEST_BUILDDIR/tests/core/types/layout"
