"""PyTorch's own distributed tests against this backend: make check-torch.

They decide at import, by the backend's name, which of them apply, and under a new name most of those
on the CPU do not. So the module is loaded once for each name below, and every test that applies
to one of them runs on pgshim.
"""

import importlib.util
import multiprocessing
import os
import sys
import unittest

import pytest
import torch._dynamo
from torch.testing._internal import common_distributed

import pgshim._torch.backend
import pgshim._torch.startup

MODULE = "torch.testing._internal.distributed.distributed_test"
NAMES = "gloo", "mpi"

# By a part of the test's name.
EXCLUDED = {"monitored_barrier": "expects the wording of Gloo's errors"}
if pgshim._torch.backend.TAKES_PYTHON_BACKENDS:
    EXCLUDED["ddp_logging_data_cpu"] = 'PyTorch names every Backend that is not its own "custom"'

os.environ.setdefault("WORLD_SIZE", "3")
for backends in common_distributed.DistTestCases.backend_feature.values():
    backends.add("pgshim")
# Three ranks are enough for these tests, and are what PyTorch grants its own MPI backend.
common_distributed.skip_if_small_worldsize = lambda test: test
if not torch.cuda.is_available():  # otherwise each such test starts its ranks only to skip
    needs_gpu = unittest.skip("needs a GPU")
    common_distributed.skip_if_no_gpu = needs_gpu
    common_distributed.skip_if_lt_x_gpu = lambda *_, **__: needs_gpu


class Alias(str):
    """Reads "pgshim", but also equals the name that a test's body asks for."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        return other in ("pgshim", self.other_name)


def load_as(name):
    os.environ["BACKEND"] = name
    spec = importlib.util.spec_from_file_location(
        f"{MODULE}_as_{name}", importlib.util.find_spec(MODULE).origin
    )
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    os.environ["BACKEND"] = "pgshim"
    module.BACKEND = Alias("pgshim")
    module.BACKEND.other_name = name
    return module


modules = [load_as(name) for name in NAMES]
suites = [module.DistributedTest._DistTestBase for module in modules]


class TestPgshim(modules[0].TestDistBackend, suites[0]):
    def setUp(self):
        for part, reason in EXCLUDED.items():
            if part in self._testMethodName:
                pytest.skip(f"excluded: {reason}")
        super().setUp()
        # Forking spares the ranks the import of torch.
        self._start_processes(multiprocessing.get_context("fork").Process)


def is_skipped(test):
    return getattr(test, "__unittest_skip__", False)


for name, test in vars(suites[1]).items():
    if (
        name.startswith("test_")
        and is_skipped(getattr(suites[0], name, None))
        and not is_skipped(test)
    ):
        setattr(TestPgshim, name, test)
