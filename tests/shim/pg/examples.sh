#!/bin/bash
# The examples of the native API. They link no MPI, so pgshim opens the configured one.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"

for ranks in 1 4; do
    succeeds run_plain "$ranks" "$TEST_BUILDDIR/examples/master_worker"
    output_has '^9592 primes below 100000$'
    succeeds run_plain "$ranks" "$TEST_BUILDDIR/examples/shuffle"
    output_has "^${ranks}0000 keys reached their owners$"
done
