"""Starts MPI: under its own launcher, or with this process standing in for one."""

import atexit
import contextlib
import os
import sys
from collections.abc import Iterator

from pgshim import _errors, _native, _pmi

_LAUNCHER_MARKS = ("PMI_RANK", "PMI_PORT", "PMIX_RANK", "OMPI_COMM_WORLD_SIZE")
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "MPI_LOCAL", "HYDI_", "OMPI_COMM_WORLD_")
_HOSTS_WITH_PMI = ("MPICH", "Intel")
_REPORT_SETTINGS = ("PGSHIM_REPORT", "PGSHIM_REPORT_JSON", "PGSHIM_TRACE")
_REPORT_PATIENCE = 10.0  # seconds that a rank waits at exit for the others


def _under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def _is_spawned() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return _under_torchrun() or bool(multiprocessing and multiprocessing.parent_process())


def has_launcher() -> bool:
    """Whether mpiexec or srun started this very process; children only inherit the variables."""
    return any(name in os.environ for name in _LAUNCHER_MARKS) and not _is_spawned()


def start() -> None:
    """Start MPI in the usual way, unless it is running."""
    if _under_torchrun() and not _native.mpi_has_started():
        # MPI would start each process as a job of its own, and every sum would be wrong.
        raise _errors.Error(
            'under torchrun, call torch.distributed.init_process_group("pgshim") first'
        )
    _native.init(True)


def start_over(store: _pmi.Store, rank: int, size: int) -> None:
    """Start MPI without a launcher, on processes that share a key-value store."""
    if size == 1:  # every MPI can start alone
        with _launcher_variables({}):
            _native.init(True)
        return
    host = _native.host_version()
    if not host.startswith(_HOSTS_WITH_PMI):
        raise _errors.Error(
            f"{host} cannot start under torchrun or mp.spawn: use `mpiexec -n {size} python ...`, "
            "or build pgshim for MPICH"
        )
    with _pmi.Server(store, rank, size) as server, _launcher_variables(server.variables):
        _native.init(False)
    if any(os.environ.get(name, "0") not in ("", "0") for name in _REPORT_SETTINGS):
        atexit.register(_finalize_for_report, os.getpid())


@contextlib.contextmanager
def _launcher_variables(variables: dict[str, str]) -> Iterator[None]:
    """Swap an outer launcher's variables for these, which no child process may inherit."""
    outer = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if name.startswith(_LAUNCHER_PREFIXES) or name in variables
    }
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(outer)


def _finalize_for_report(process: int) -> None:
    """No launcher asks for MPI_Finalize, so ranks leave one by one. But a report needs them all."""
    if os.getpid() != process or not _native.is_initialized():
        return
    try:
        _native.Group._world().barrier(async_op=True).wait(_REPORT_PATIENCE)
        _native.finalize()
    except _errors.Error as error:
        print(
            f"pgshim: no report, because the ranks did not end together: {error}", file=sys.stderr
        )
