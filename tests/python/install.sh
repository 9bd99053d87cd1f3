#!/usr/bin/env bash
# Installs what the Python tests need into $PGS_CACHE/python, unless TEST_PYTHON has it already.
set -euo pipefail
# shellcheck source=tests/python/environment.sh
. "$(dirname "$0")/environment.sh"

modules=(torch numpy pytest expecttest mpi4py build mypy ruff auditwheel transformers accelerate)
! has_modules "${modules[@]}" || exit 0
[ "$TEST_PYTHON" = "$PGS_CACHE/python/bin/python" ] ||
    die "TEST_PYTHON=$TEST_PYTHON lacks some of: ${modules[*]}"

# conda-forge's PyTorch for CPUs is a third of the size of the wheel, which brings CUDA along.
if command -v micromamba mamba conda >/dev/null && [ ! -e "$PGS_CACHE/python/pyvenv.cfg" ]; then
    need_conda python python=3.11 pytorch-cpu numpy pytest pip
else
    need_debian python3-venv python3-dev
    python3 -m venv "$PGS_CACHE/python"
fi
say "installing ${modules[*]} into $PGS_CACHE/python"
"$TEST_PYTHON" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    "${modules[@]}" patchelf 'setuptools>=77'
