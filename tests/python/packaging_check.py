"""Builds and installs the package in each way that users do: make check-python-package."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import pgshim
from jobs import HERE, MPIEXEC, run

ROOT = HERE.parent.parent
BUILD_SECONDS = 900
UNOPTIMISED = "-O0 -Werror=implicit-function-declaration"
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
PROGRAM = r"""
import array, pathlib, re, pgshim
def mapped(pattern):
    return " ".join(set(re.findall(f"/.*/{pattern}.*", open("/proc/self/maps").read())))
assert not mapped("libmpi"), "the import loads no MPI"
world = pgshim.ProcessGroup()
world.allreduce(values := array.array("d", [1.5]))
package = pathlib.Path(pgshim.__file__).parent
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
assert mapped("libpgshim.so").startswith(str(package)) and world.shares_memory
# In one piece, since the ranks share the output.
print(f"sum {values[0]} on {pgshim.host_version()} from {mapped('libmpi(?:ch)?.so')}\n", end="")
"""
NO_FINALIZE = """
import sys, torch.distributed as dist, pgshim
dist.init_process_group("pgshim")
print(*(line for line in open("/proc/self/maps") if "/dev/shm" in line), flush=True)
dist.barrier()
sys.exit(not dist.is_torchelastic_launched())
"""
OPEN_MPIEXEC = "mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe"
ON_OPEN_MPI = r"sum 3.0 on Open MPI \S+ from /usr/\S+/libmpi.so.40\S*$"

needs_open_mpi = pytest.mark.skipif(not shutil.which(OPEN_MPIEXEC[0]), reason="needs openmpi-bin")


@pytest.fixture(scope="module", autouse=True)
def outside_the_checkout(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in "PYTHONPATH", "MPICC", "MPI4PY_LIBMPI", "LD_LIBRARY_PATH":
            patch.delenv(name, raising=False)
        patch.setenv("OMPI_MCA_btl", "self,vader")
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        yield


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sdist")
    run([sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", directory, ROOT])
    return next(directory.iterdir())


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    """Built where the compiler is the only command, and then tagged by auditwheel."""
    commands, built, repaired = (tmp_path_factory.mktemp(name) for name in ("bin", "built", "dist"))
    for command in "cc", "as", "ld":
        (commands / command).symlink_to(shutil.which(command, path=os.defpath))
    build = [*PIP, "wheel", "--no-cache-dir", "--no-deps", "--wheel-dir", built, sdist]
    run(build, timeout=BUILD_SECONDS, PATH=str(commands), CC="cc", CFLAGS=UNOPTIMISED)
    repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired]
    run([*repair, *built.iterdir()], PATH=f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}")
    return next(repaired.iterdir())


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("installed") / "venv")


def install(requirement, venv, **variables):
    """Into an environment that has neither torch nor NumPy."""
    run([sys.executable, "-m", "venv", "--without-pip", venv])
    command = [*PIP, "--python", venv / "bin/python", "install", "--no-cache-dir", requirement]
    run(command, timeout=BUILD_SECONDS, **variables)
    return venv


def on_two_ranks(launcher, venv):
    return run([*launcher, "-n", "2", venv / "bin/python", "-c", PROGRAM])


def count(pattern, output):
    return len(re.findall(pattern, output, re.MULTILINE))


def exports(library):
    return set(run(["nm", "--dynamic", "--defined-only", "--just-symbols", library]).split())


def test_wheel_is_manylinux_and_borrows_nothing_from_this_machine(wheel, venv):
    assert re.fullmatch(r"pgshim-[\d.]+-cp311-abi3-manylinux_2_\d+_\w+\.whl", wheel.name)
    assert not list(venv.rglob("pgshim.libs"))


@pytest.mark.skipif(not pgshim.host_version().startswith("MPICH 4.0"), reason="other MPI calls")
def test_library_has_what_the_one_from_make_has(venv):
    (library,) = venv.glob("lib/*/site-packages/pgshim/libpgshim.so.0")
    assert exports(library) == exports(Path(os.environ["TEST_BUILDDIR"], ".libs/libpgshim.so.0"))


def test_alone_and_under_the_mpiexec_that_pip_brings(venv):
    on_the_wheel = f"on MPICH \\S+ from {venv}/lib/libmpi.so.12$"
    assert count(f"sum 1.5 {on_the_wheel}", run([venv / "bin/python", "-c", PROGRAM])) == 1
    assert count(f"sum 3.0 {on_the_wheel}", on_two_ranks([venv / "bin/mpiexec"], venv)) == 2


@pytest.mark.parametrize("launcher", ["mpiexec", "torchrun"])
def test_job_that_does_not_finalize_leaves_nothing_in_dev_shm(venv, tmp_path, launcher):
    (program := tmp_path / "program.py").write_text(NO_FINALIZE)
    python = venv / "bin/python"
    command = [python, HERE / "torchrun.py", program]
    if launcher == "mpiexec":
        command = [venv / "bin/mpiexec", "-n", "2", python, program]
    output = run(command, fails=launcher == "mpiexec", PYTHONPATH=sysconfig.get_path("purelib"))
    segments = re.findall(r"/dev/shm/mpich\w+", output)
    assert segments and not any(map(os.path.exists, segments))


def test_under_the_sites_mpiexec(venv):
    assert count(f"sum 3.0 on {pgshim.host_version()} from", on_two_ranks(MPIEXEC, venv)) == 2


@needs_open_mpi
def test_under_open_mpi(venv):
    assert count(ON_OPEN_MPI, on_two_ranks(OPEN_MPIEXEC, venv)) == 2


def test_trains_under_torchrun_in_a_bare_root(venv):
    """The root has no MPI, hwloc, compiler or network. The tests' Python lends it PyTorch."""
    if sys.prefix != sys.base_prefix or sys.prefix.startswith("/usr"):
        pytest.skip("the tests' Python needs the libraries of this machine")
    bare_root = ROOT / "tools/kit/bare-root", venv
    if subprocess.run([*bare_root, "true"], check=False).returncode == 77:
        pytest.skip("this machine allows no namespaces")
    variables = f"PYTHONPATH={sysconfig.get_path('purelib')}", "PGSHIM_REPORT=1"
    torchrun = venv / "bin/python", "-m", "torch.distributed.run", "--standalone"
    example = shutil.copy(ROOT / "examples/ddp.py", venv)
    output = run([*bare_root, "env", *variables, *torchrun, "--nproc-per-node=2", example])
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses[-1] < losses[0] / 10 and re.search(r"pg_allreduce +shm", output)


@needs_open_mpi
@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a clone")
def test_git_url_for_one_mpi(tmp_path):
    head = run(["git", "-C", ROOT, "rev-parse", "HEAD"]).strip()
    venv = tmp_path / "venv"
    install(f"git+file://{ROOT}@{head}", venv, MPICC="mpicc.openmpi", CFLAGS=UNOPTIMISED)
    assert not (venv / "bin/mpiexec").exists()
    assert count(ON_OPEN_MPI, on_two_ranks(OPEN_MPIEXEC, venv)) == 2


@pytest.mark.parametrize("variable, package", [("MPICC", "libmpich-dev"), ("CC", "gcc")])
def test_missing_compiler_says_what_to_install(sdist, tmp_path, variable, package):
    build = [*PIP, "wheel", "--no-cache-dir", "--no-deps", "--no-build-isolation", sdist]
    output = run(build, fails=True, **{variable: f"{tmp_path}/cc"})
    assert f"found no {tmp_path}/cc" in output and package in output
