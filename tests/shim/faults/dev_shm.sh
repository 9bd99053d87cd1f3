#!/bin/bash
# pgshim needs nothing of /dev/shm and leaves nothing there. The test mounts one of its own.
if [[ ${1-} != --inside ]] && unshare --map-root-user --mount true 2>/dev/null; then
    exec unshare --map-root-user --mount bash "$0" --inside
fi
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
survive=$TEST_BUILDDIR/tests/shim/faults/survive

[[ ${1-} == --inside ]] || skip "this machine allows no private mounts"
[[ $TEST_BUILDDIR$TEST_SRCDIR$scratch != */dev/shm/* ]] || skip "the build lies in /dev/shm"
mount -t tmpfs -o size=64m tmpfs /dev/shm || skip "this machine allows no private /dev/shm"
# The host must do without it too.
export UCX_TLS=self,sysv OMPI_MCA_btl_vader_backing_directory=$scratch
export OMPI_MCA_btl_sm_backing_directory=$scratch

# At every third of the requests that a set-up makes, and in the middle of a copy.
for skipped in 0 3 6 9 12 15; do
    fails run_preloaded 2 PGSHIM_WARMUP=0 CK_RUN_CASE=kill "$survive" --kill=$skipped
    output_lacks FAILED
    [[ -z $(ls -A /dev/shm) ]] || fail "left behind: $(ls -A /dev/shm)"
done

run_suite 8 CK_RUN_CASE=works "$survive"

# Out of inodes too, so that the host turns elsewhere; it would die of SIGBUS otherwise.
fallocate --length 64M /dev/shm/ballast
mount -o remount,nr_inodes=2 /dev/shm
touch /dev/shm/more 2>/dev/null && fail "/dev/shm is not full"
run_suite 2 CK_RUN_CASE=works "$survive"

rm /dev/shm/ballast
mount -o remount,ro /dev/shm
run_suite 2 CK_RUN_CASE=works "$survive"
