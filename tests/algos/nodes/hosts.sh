#!/bin/bash
# The collectives on hosts that share nothing but a TCP network, and the messages that they send.
# shellcheck source=tests/algos/nodes/lib.sh
. "$TEST_SRCDIR/tests/algos/nodes/lib.sh"

use_hosts 3,1
run_suite 4 "$always_across" "$TEST_BUILDDIR/tests/shim/mpi/collectives" --most-bytes=140000 \
    "${expect_across[@]}"

# messages COLLECTIVE: of the last job, which makes 100 calls of each.
messages() {
    awk -v name="$1:" '$1 == name { print $2 }' "$output"
}

use_hosts 4,4
declare -A host
run_suite 8 PGSHIM_ALGORITHM=host "$TEST_BUILDDIR/tests/algos/nodes/traffic"
for collective in alltoall alltoallv; do
    host[$collective]=$(messages $collective)
done

run_suite 8 "$TEST_BUILDDIR/tests/algos/nodes/traffic"
for collective in alltoall alltoallv; do
    merged=$(messages $collective)
    echo "100 calls of $collective: $merged messages between hosts; the host MPI sends ${host[$collective]}"
    ((merged >= 100)) || fail "the hosts did not talk TCP"
    ((4 * merged <= host[$collective])) || fail "$collective should send at most a quarter as many"
done
