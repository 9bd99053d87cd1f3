"""Which MPI this process uses. It is chosen before the extension loads, which must fit its ABI.

A wheel has a build for MPICH's ABI and one for Open MPI's, and searches for the MPI. A package that
was built for one MPI leaves it to the library, which knows where that MPI is.
"""

import contextlib
import ctypes
import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pgshim._errors import Error

_PACKAGE = Path(__file__).parent
_OPEN_MPI_BUILD = _PACKAGE / "_openmpi"

_SYSTEM_PREFIXES = Path("/usr/local"), Path("/usr")
_SETTING = "PGSHIM_MPI_LIBRARY"
# Files to look for. A test holds them to the patterns by which pgshim-run knows an ABI.
_OPEN_MPI = ("libmpi.so.40",)
_MPICH = ("libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so.0")  # MVAPICH's is last
_ANY_MPI = _OPEN_MPI + _MPICH
_MAPPED_MPI = re.compile(rb"/.*/libmpi(\.so\.(0|40)|(ch|_\w+)?\.so\.12)[.\d]*")
_MPICH_SEGMENT = re.compile(rb"/dev/shm/mpich_(?:shm|vci)_\w+$", re.MULTILINE)

# A variable that a launcher sets, and the libraries that can start under it. The first one counts.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": _OPEN_MPI,
    "PMI_RANK": _MPICH,
    "PMI_PORT": _MPICH,
    "PMIX_RANK": _ANY_MPI,
}
_LAUNCHER_PROGRAMS = re.compile(r"hydra_pmi_proxy|[op]rte(d|run)?|ompirun_wrapper")


class Host(NamedTuple):
    library: Path | None = None  # None leaves the choice to libpgshim
    fits_launcher: bool = True


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


@functools.cache
def has_lost_pmi() -> bool:
    """A child of `subprocess` inherits PMI_FD, but not the socket. It may have reused the number."""
    if (number := os.environ.get("PMI_FD")) is None:
        return False
    if not Path("/proc/self/fd", number).is_socket():
        return True
    found = int(number)  # not made a socket.socket, which could turn it nonblocking
    return not (os.get_inheritable(found) or b"UNIX" in os.getxattr(found, "system.sockprotoname"))


def is_fresh_interpreter() -> bool:
    """Whether multiprocessing has started this one by its method `spawn`."""
    return "--multiprocessing-fork" in sys.orig_argv


def _is_spawned() -> bool:
    """A spawned child imports its modules before it knows of its parent."""
    multiprocessing = sys.modules.get("multiprocessing")
    return (
        under_torchrun()
        or is_fresh_interpreter()
        or bool(multiprocessing and multiprocessing.parent_process())
    )


def launcher_variable() -> str | None:
    """What shows that mpiexec or srun started this very process; children only inherit it."""
    names = (name for name in _LAUNCHERS if name != "PMI_RANK" or not has_lost_pmi())
    return None if _is_spawned() else next(filter(os.environ.__contains__, names), None)


@functools.cache
def chosen() -> Host:
    if not _OPEN_MPI_BUILD.is_dir():
        return Host(_from_setting())
    if library := _loaded() or _from_setting():
        return Host(library)
    variable = launcher_variable()
    if variable and (library := _from_launcher(_LAUNCHERS[variable])):
        return Host(library)
    library = _from_wheel() or _from_site(_MPICH)
    return Host(library, fits_launcher=not variable or _LAUNCHERS[variable] is _MPICH)


def builds() -> list[str]:
    """The directories in which to look for the extension before the package's own."""
    return [str(_OPEN_MPI_BUILD)] if _is_open_mpi(chosen().library) else []


@functools.cache
def load() -> None:
    """native/library.c calls this when MPI is first needed, so an import loads none."""
    library = chosen().library
    if loaded := _loaded():
        if library and _is_open_mpi(loaded) != _is_open_mpi(library):
            raise Error(
                f"pgshim chose {library} when it was imported, but {loaded} has been loaded "
                f"since. Import the module that loads it first, or set {_SETTING}={loaded}"
            )
    elif library:
        try:
            ctypes.CDLL(str(library), os.RTLD_GLOBAL)
        except OSError as error:
            raise Error(f"cannot open the MPI library {library}: {error}") from None
    elif _OPEN_MPI_BUILD.is_dir():
        raise Error(f"found no MPI: run `pip install mpich`, or name one in {_SETTING}")


def unlink_shared_memory() -> None:
    """Once every rank has started MPI. MPICH 5 leaves this to MPI_Finalize, which may not come."""
    for segment in _MPICH_SEGMENT.findall(Path("/proc/self/maps").read_bytes()):
        with contextlib.suppress(OSError):  # another rank was first
            os.unlink(segment)


def _is_open_mpi(library: Path | None) -> bool:
    return library is not None and library.resolve().name.startswith(_OPEN_MPI)


def _loaded() -> Path | None:
    found = _MAPPED_MPI.search(Path("/proc/self/maps").read_bytes())
    return Path(os.fsdecode(found[0])) if found else None


def _from_setting() -> Path | None:
    if not (value := os.environ.get(_SETTING, "").strip()):
        return None
    path = Path(value).expanduser().absolute()
    if path.is_dir():
        return _search([path, *_library_directories(path)], _ANY_MPI) or path
    return path if "/" in value else Path(value)


def _from_wheel() -> Path | None:
    """MPICH's wheel puts it into the environment's lib/, or that of `pip install --target`."""
    for entry in map(Path, sys.path):
        if any(entry.glob("mpich-*.dist-info")):
            return _search([entry / "lib", entry.parent.parent], _MPICH)
    return None


def _from_launcher(names: Sequence[str]) -> Path | None:
    launchers = (path for path in _ancestors() if _LAUNCHER_PROGRAMS.fullmatch(path.name))
    if (launcher := next(launchers, None)) and (
        library := _search(_library_directories(launcher.parent.parent), names)
    ):
        return library
    return _from_site(names)


def _from_site(names: Sequence[str]) -> Path | None:
    """Where an environment module points, or else the system's. MPICH's wheel is not the site's."""
    directories = _listed_in("LD_LIBRARY_PATH")
    prefixes = [path.parent for path in _listed_in("PATH") if os.path.exists(path / "mpiexec")]
    for prefix in *prefixes, *_SYSTEM_PREFIXES:
        directories += _library_directories(prefix)
    if wheel := _from_wheel():
        directories = [path for path in directories if path.resolve() != wheel.parent.resolve()]
    return _search(directories, names)


def _search(directories: Iterable[Path], names: Sequence[str]) -> Path | None:
    files = (directory / name for directory in directories for name in names)
    return next(filter(os.path.exists, files), None)


def _library_directories(prefix: Path) -> list[Path]:
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    return [prefix / name for name in ("lib64", "lib/release", f"lib/{multiarch}", "lib")]


def _listed_in(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(":") if entry]


def _ancestors() -> Iterator[Path]:
    """The programs of this process's parent and so on, as far as they can be read."""
    process = Path("/proc", str(os.getppid()))
    with contextlib.suppress(OSError):
        while True:
            yield (process / "exe").readlink()
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            process = Path("/proc", parent.decode())
