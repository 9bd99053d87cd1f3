#!/bin/bash
# Long waits sleep, also where the ranks count as having a core each.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

run_suite 2 PGSHIM_POLITE=off "$TEST_BUILDDIR/tests/core/engine/sleep"
