# shellcheck shell=bash
# Which Python the tests use. Source it.
# shellcheck source=tools/packages.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../tools/packages.sh"

: "${TEST_PYTHON:=$PGS_CACHE/python/bin/python}"

# has_modules NAME...
has_modules() {
    "$TEST_PYTHON" -c 'import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "$@" 2>/dev/null
}
