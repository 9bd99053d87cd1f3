#!/bin/bash
# The pages of pgshim-report, in Chromium. It installs that, so `make check` leaves it out.
# shellcheck source=tests/core/report/lib.sh
. "$TEST_SRCDIR/tests/core/report/lib.sh"
# shellcheck source=tools/packages.sh
. "$TEST_SRCDIR/tools/packages.sh"
need_debian chromium chromium-driver python3-selenium binutils

succeeds scene 3 -- traffic
cp "$here/format-1.json" old.json
/usr/bin/python3 -B "$here/browser.py" "$TEST_BUILDDIR/pgshim-report"
