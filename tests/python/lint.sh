#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=tests/python/environment.sh
. "$(dirname "$0")/environment.sh"

has_modules ruff mypy || die "$TEST_PYTHON lacks ruff or mypy: run tests/python/install.sh"
cd "$(dirname "$0")/../.."
"$TEST_PYTHON" -m ruff check --no-cache
"$TEST_PYTHON" -m ruff format --no-cache --check
"$TEST_PYTHON" -m mypy --cache-dir=/dev/null
