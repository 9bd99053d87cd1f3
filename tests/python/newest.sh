#!/usr/bin/env bash
# Runs the tests that need a newer PyTorch than conda-forge's, on PyPI's wheel. That takes 6 GB, so
# it has an environment of its own, which `make check` does without.
set -euo pipefail
# shellcheck source=tools/packages.sh
. "$TEST_SRCDIR/tools/packages.sh"

export TEST_PYTHON=$PGS_CACHE/torch-2.16/bin/python
if [ ! -x "$TEST_PYTHON" ]; then
    need_debian python3-venv python3-dev
    python3 -m venv "${TEST_PYTHON%/bin/python}"
fi
# uv unpacks that in a third of pip's time.
"$TEST_PYTHON" -m pip install --quiet --disable-pip-version-check uv
"$TEST_PYTHON" -m uv pip install --quiet --no-cache --system-certs 'torch==2.16.*' numpy pytest mpi4py
# The tests write no bytecode, so each of their processes would compile these again.
"$TEST_PYTHON" -c 'import torch._dynamo'
# This wheel has a real NCCL, beside which the stand-in must work.
exec bash "$TEST_SRCDIR/tests/python/suite.sh" test_torch_backend.py test_torch_op.py \
    test_torch_cuda.py::test_the_cpu_does_not_wait "$@"
