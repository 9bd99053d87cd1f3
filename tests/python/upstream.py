"""PyTorch's own distributed tests against this backend: make check-torch."""

import multiprocessing
import os

os.environ["BACKEND"] = "pgshim"
os.environ.setdefault("WORLD_SIZE", "3")

import pytest
from torch.testing._internal.common_distributed import DistTestCases

import pgshim  # noqa: F401 - the import registers the backend

for feature in "gpu", "cuda", "ddp", "subgroup", "plugin":
    DistTestCases.backend_feature[feature].add("pgshim")

from torch.testing._internal.distributed import distributed_test as upstream

EXCLUDED = {}


class TestPgshim(upstream.TestDistBackend, upstream.DistributedTest._DistTestBase):
    def setUp(self):
        if reason := EXCLUDED.get(self._testMethodName):
            pytest.skip(f"excluded: {reason}")
        super().setUp()
        # Forking spares each rank of each test the import of torch.
        self._start_processes(multiprocessing.get_context("fork").Process)
