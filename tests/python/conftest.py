"""A test that takes a job as a parameter runs on every rank of it, and gets a rank.Rank there."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import pgshim
from jobs import Job

GPU_TESTS = Path(os.environ.get("TEST_BUILDDIR", "build"), "tests/gpu")
STAND_INS = GPU_TESTS / "standin/.libs"
PROBE = GPU_TESTS / "probe"
REAL_GPUS = int(subprocess.check_output(PROBE)) if PROBE.exists() else 0
ON_STAND_INS = {"LD_LIBRARY_PATH": f"{STAND_INS}:{os.environ.get('LD_LIBRARY_PATH', '/lib')}"}
ON_GPUS = {} if REAL_GPUS else ON_STAND_INS
# The loader complains of a library that it cannot preload.
REAL_NCCL = REAL_GPUS and not subprocess.getoutput("LD_PRELOAD=libnccl.so.2 env true")
# By its name alone, the loader would give the NCCL that PyPI's PyTorch has brought along.
NCCL_STAND_IN = {"PGSHIM_NCCL_LIBRARY": str(STAND_INS), "STANDIN_ONE_DEVICE": "1"}
ON_NCCL = {} if REAL_NCCL else ON_STAND_INS | NCCL_STAND_IN

# For each path, the ranks and the variables of a job whose collectives take it.
PATHS = {
    "shm": (3, {}),
    "host": (2, {"PGSHIM_PROGRESS_THREAD": "off"}),
    "multi-node": (4, {"MPIR_CVAR_NUM_CLIQUES": "2"}),
    "staged": (2, ON_GPUS | {"PGSHIM_NCCL": "off"}),
    "nccl": (2, ON_NCCL | {"PGSHIM_NCCL": "on"}),
}


@pytest.fixture(scope="session")
def job_on():
    jobs = {}

    def job_on(path):
        if path == "multi-node" and not pgshim.host_version().startswith("MPICH"):
            pytest.skip("only MPICH can split one machine into nodes")
        if path in ("staged", "nccl") and not (STAND_INS / "libcuda.so.1").exists():
            pytest.skip("the stand-ins need the CUDA and NCCL headers")
        if path not in jobs:
            jobs[path] = Job(Path(tempfile.mkdtemp(dir=scratch)), path, *PATHS[path])
        return jobs[path]

    with tempfile.TemporaryDirectory() as scratch:
        yield job_on
        for job in jobs.values():
            job.stop()


@pytest.fixture
def job(request, job_on):
    """On the shm path, unless the test is marked with `paths`."""
    return job_on(getattr(request, "param", "shm"))


def pytest_configure(config):
    config.addinivalue_line("markers", "paths(*names): run on a job for each path, or for all")


def pytest_terminal_summary(terminalreporter):
    for path, is_real in ("staged", REAL_GPUS), ("nccl", REAL_NCCL):
        where = "real GPUs" if is_real else "the stand-ins"
        terminalreporter.write_line(f"On {where}: the path {path}")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("paths"):
        metafunc.parametrize("job", marker.args or PATHS, indirect=True)


def pytest_pyfunc_call(pyfuncitem):
    if "job" not in pyfuncitem.funcargs:
        return None
    arguments = dict(pyfuncitem.callspec.params) if hasattr(pyfuncitem, "callspec") else {}
    arguments.pop("job", None)
    pyfuncitem.funcargs["job"].call(pyfuncitem.obj, arguments)
    return True
