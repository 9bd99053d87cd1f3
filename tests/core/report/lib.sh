# shellcheck shell=bash
# What the report's tests share. They run in the scratch directory.
# shellcheck source=tests/support/lib.sh
. "$TEST_SRCDIR/tests/support/lib.sh"
here=$TEST_SRCDIR/tests/core/report
cd "$scratch" || fail "no scratch directory"

# scene RANKS [NAME=VALUE...] -- NAME [ARGUMENT...]: runs one of scenes.c, and leaves run.json.
scene() {
    local ranks=$1 settings=()
    while shift && [[ $1 != -- ]]; do settings+=("$1"); done
    run_preloaded "$ranks" PGSHIM_REPORT_JSON=run.json PGSHIM_WARMUP=0 "${settings[@]}" \
        "$TEST_BUILDDIR/tests/core/report/scenes" "${@:2}"
}

# expect CHECK [ARGUMENT...]: a function of figures.py holds for run.json.
expect() {
    python3 "$here/figures.py" "$@" || fail "$*: $(cat run.json)"
}

# A kit has the command's sources only there.
pgshim_report() {
    PYTHONPATH=$TEST_SRCDIR/tools/report "$TEST_BUILDDIR/pgshim-report" "$@"
}
