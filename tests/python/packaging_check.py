"""Installs the package in each way that users do: make check-python-package."""

import shutil
import sys

import pytest

from jobs import HERE, MPIEXEC, run

ROOT = HERE.parent.parent
BUILD_SECONDS = 900
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
PROGRAM = """
import array, pathlib, pgshim
values = array.array("d", [1.5])
pgshim.ProcessGroup().allreduce(values)
package = pathlib.Path(pgshim.__file__).parent
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
assert str(package / "libpgshim.so.0") in open("/proc/self/maps").read()
print(f"sum {values[0]}")  # in one piece, since the ranks share the output
"""


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sdist")
    run([sys.executable, "-m", "build", "--sdist", "--outdir", directory, ROOT])
    return next(directory.iterdir())


def install_and_use(requirement, directory):
    """In an environment that has neither torch nor NumPy."""
    python = directory / "venv/bin/python"
    run([sys.executable, "-m", "venv", "--without-pip", directory / "venv"])
    run([*PIP, "--python", python, "install", "--no-cache-dir", requirement], timeout=BUILD_SECONDS)
    assert run([*MPIEXEC, "-n", "2", python, "-c", PROGRAM]).count("sum 3.0") == 2


def test_sdist_gives_a_wheel_that_works(sdist, tmp_path):
    run([*PIP, "wheel", "--no-cache-dir", "--wheel-dir", tmp_path, sdist], timeout=BUILD_SECONDS)
    (wheel,) = tmp_path.glob("pgshim-*-cp311-abi3-*.whl")
    install_and_use(wheel, tmp_path)


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a clone")
def test_git_url(tmp_path):
    install_and_use(f"git+file://{ROOT}", tmp_path)


def test_missing_mpi_says_what_to_install(sdist, tmp_path):
    output = run([*PIP, "wheel", "--no-cache-dir", sdist], fails=True, MPICC=f"{tmp_path}/mpicc")
    assert f"found no {tmp_path}/mpicc" in output and "libmpich-dev" in output
