# shellcheck shell=bash
# What the tests of messages share. Given the argument `host`, a script leaves the messages to the
# host, which shows that the tests themselves are right.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
# shellcheck disable=SC2034 # for the scripts that source this one
semantics=$TEST_BUILDDIR/tests/algos/messages/semantics
export TMPDIR=$scratch

case ${1:-} in
'') settings=() options=() ;;
host) settings=(PGSHIM_MESSAGES=off) options=(--path=any --on-host) ;;
*) fail "the only argument is 'host'" ;;
esac

# reported RANKS [NAME=VALUE...] PROGRAM [ARGUMENTS...]: the program checks its messages' path.
reported() {
    run_suite "$1" "${settings[@]}" "${@:2}" "${options[@]}"
}

# The same without the report, where calls take their shortest way.
unreported() {
    succeeds run_preloaded "$1" "${settings[@]}" "${@:2}" "${options[@]}" --path=any
}

# took_shm CALL...: the last report counts each of these MPI functions on that path.
took_shm() {
    local call
    ((${#settings[@]} == 0)) || return 0
    for call; do
        output_has "^pgshim: MPI_$call +shm "
    done
}
