"""Which MPI a wheel chooses. The libraries here are empty files; packaging_check.py runs real ones."""

import re
import sys
from pathlib import Path

import pytest

import pgshim
from jobs import HERE, run
from pgshim import _host, _launch

WHEEL = "venv/lib/libmpi.so.12"
MPICH = "mpich/lib/libmpi.so.12"
OPEN_MPI = "openmpi/lib64/libmpi.so.40"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A machine with three MPIs, where the environment that has the wheel is activated."""
    for name in WHEEL, MPICH, OPEN_MPI, "venv/lib/python3/site-packages/mpich-5.dist-info/RECORD":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for prefix in "venv", "mpich", "openmpi":
        (tmp_path / prefix / "bin").mkdir()
        (tmp_path / prefix / "bin/mpiexec").touch()
    for name in *_host._LAUNCHERS, "LD_LIBRARY_PATH", "MASTER_ADDR":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "venv/bin")
    monkeypatch.syspath_prepend(tmp_path / "venv/lib/python3/site-packages")
    monkeypatch.setattr(_host, "_OPEN_MPI_BUILD", tmp_path)
    monkeypatch.setattr(_host, "_SYSTEM_PREFIXES", ())
    monkeypatch.setattr(_host, "_loaded", lambda: None)
    monkeypatch.setattr(_host, "chosen", _host.chosen.__wrapped__)

    def choose(variables, parents=()):
        for assignment in variables.split(","):
            monkeypatch.setenv(*assignment.split("="))
        monkeypatch.setattr(_host, "_ancestors", lambda: (tmp_path / name for name in parents))
        return _host.chosen().library

    return choose


@pytest.mark.parametrize(
    "variables, parents, library",
    [
        ("LD_LIBRARY_PATH=mpich/lib", [], WHEEL),
        ("PMI_RANK=0", ["bin/sh", "mpich/bin/hydra_pmi_proxy"], MPICH),
        ("PMI_RANK=0,LD_LIBRARY_PATH=mpich/lib", ["venv/bin/hydra_pmi_proxy"], WHEEL),
        ("OMPI_COMM_WORLD_SIZE=2,PMIX_RANK=0", ["openmpi/bin/prted"], OPEN_MPI),
        ("OMPI_COMM_WORLD_SIZE=2,PATH=openmpi/bin", ["prrte/bin/prted"], OPEN_MPI),
        ("PMI_RANK=0,LD_LIBRARY_PATH=openmpi/lib64::mpich/lib", ["sbin/slurmstepd"], MPICH),
        ("PMI_RANK=0", ["sbin/slurmstepd"], WHEEL),
        ("PMIX_RANK=0,PATH=venv/bin:openmpi/bin", ["sbin/slurmstepd"], OPEN_MPI),
        ("PMIX_RANK=0,PATH=venv/bin:mpich/bin", ["sbin/slurmstepd"], MPICH),
        ("OMPI_COMM_WORLD_SIZE=1,TORCHELASTIC_RUN_ID=1", ["openmpi/bin/orted"], WHEEL),
        (f"PGSHIM_MPI_LIBRARY={OPEN_MPI}", [], OPEN_MPI),
        ("PGSHIM_MPI_LIBRARY= openmpi/ ", [], OPEN_MPI),
        ("PGSHIM_MPI_LIBRARY=mpich/lib,PMI_RANK=0", ["venv/bin/hydra_pmi_proxy"], MPICH),
        ("PGSHIM_MPI_LIBRARY=", [], WHEEL),
    ],
)
def test_choice(site, variables, parents, library):
    assert site(variables, parents) == Path(library).absolute()
    assert bool(_host.builds()) == (library == OPEN_MPI)


def test_names_agree_with_pgshim_run():
    """It leaves MVAPICH's own name, the last, to the picker, which asks the loaded library."""
    table = (HERE.parents[1] / "tools/program_abi.c").read_text().replace("\\\\", "\\")
    patterns = dict(re.findall(r'{"(\w+)", ".*", "(.*)"}', table))
    for abi, names in ("openmpi", _host._OPEN_MPI), ("mpich", _host._MPICH[:-1]):
        assert tuple(name for name in _host._ANY_MPI if re.match(patterns[abi], name)) == names


@pytest.mark.parametrize("name", _host._ANY_MPI)
def test_a_loaded_mpi_is_told_from_open_mpis_bindings(monkeypatch, name):
    maps = f"0-1 r--p /lib/libmpi_cxx.so.40.30.1\n1-2 r--p /lib/{name}.1\n"
    monkeypatch.setattr(Path, "read_bytes", lambda _: maps.encode())
    assert _host._loaded() == Path(f"/lib/{name}.1")


def test_an_mpi_that_is_loaded_comes_first(site, monkeypatch):
    monkeypatch.setattr(_host, "_loaded", lambda: Path(OPEN_MPI))
    assert site("PGSHIM_MPI_LIBRARY=mpich") == Path(OPEN_MPI)


def test_an_mpi_of_the_other_abi_that_is_loaded_later(site, monkeypatch):
    site("PGSHIM_MPI_LIBRARY=")
    host = _host.chosen()
    monkeypatch.setattr(_host, "chosen", lambda: host)
    monkeypatch.setattr(_host, "_loaded", lambda: Path(OPEN_MPI))
    with pytest.raises(pgshim.Error, match=f"but {OPEN_MPI} has been loaded since"):
        _host.load.__wrapped__()


def test_launcher_without_its_mpi(site, monkeypatch):
    monkeypatch.setattr(pgshim._native, "is_initialized", lambda: False)
    monkeypatch.setattr(pgshim._native, "mpi_has_started", lambda: False)
    site("PMIX_RANK=0")
    with pytest.raises(pgshim.Error, match="found no MPI for the launcher that set PMIX_RANK"):
        _launch.start()
    site("MASTER_ADDR=127.0.0.1")
    assert not _launch.has_launcher()


def test_no_mpi_at_all(site):
    Path(WHEEL).unlink()
    assert site("PGSHIM_MPI_LIBRARY=") is None
    with pytest.raises(pgshim.Error, match="found no MPI: run `pip install mpich`"):
        _host.load.__wrapped__()


@pytest.mark.parametrize("name", ["libmpi.so.12", "."])
def test_setting_that_names_no_library(tmp_path, name):
    command = sys.executable, "-c", "import pgshim; print('imported'); pgshim.ProcessGroup()"
    output = run(command, fails=True, PGSHIM_MPI_LIBRARY=str(tmp_path / name))
    assert "imported" in output and f"cannot open the MPI library {tmp_path / name}" in output


def test_ancestors_start_with_the_parent():
    code = "from pgshim import _host; print(next(_host._ancestors()))"
    assert run([sys.executable, "-c", code]) == f"{Path('/proc/self/exe').readlink()}\n"
