"""Starts MPI: under its own launcher, or with this process standing in for one."""

import atexit
import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from pgshim import _errors, _host, _native, _pmi

_LAUNCHER_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "MPI_LOCAL", "HYDI_", "OMPI_COMM_WORLD_")
_HOSTS_WITH_PMI = ("MPICH", "Intel")
_REPORT_PATIENCE = 10.0  # seconds that a rank waits at exit for the others
_ADVICE = (
    "Name the launcher's own MPI library in PGSHIM_MPI_LIBRARY, or use another launcher, "
    "such as torchrun or `srun --mpi=pmi2`"
)


def has_launcher() -> bool:
    """Whether MPI starts under mpiexec or srun. If it cannot, PyTorch's variables may do."""
    fits = _host.chosen().fits_launcher
    return bool(_host.launcher_variable()) and (fits or "MASTER_ADDR" not in os.environ)


def start() -> None:
    """Start MPI in the usual way, unless it is running."""
    if _native.is_initialized():
        return
    # In each of these cases MPI would start every process as a job of its own, with wrong sums.
    if _host.under_torchrun() and not _native.mpi_has_started():
        raise _errors.Error(
            'under torchrun, call torch.distributed.init_process_group("pgshim") first'
        )
    if not _host.chosen().fits_launcher and not _native.mpi_has_started():
        raise _errors.Error(
            f"found no MPI for the launcher that set {_host.launcher_variable()}. {_ADVICE}"
        )
    if _host.has_lost_pmi() and not _host.launcher_variable() and not _native.mpi_has_started():
        raise _errors.Error(
            "this process has inherited the launcher's PMI_FD, but not its socket. Start it with "
            "close_fds=False to make it a rank, or without the PMI_ variables to run it alone"
        )
    _native.init(True)
    _host.unlink_shared_memory()
    if (launched := _launched_ranks()) > _native.Group._world().size == 1:
        _native.finalize()
        raise _errors.Error(
            f"the launcher started {launched} ranks, but {_native.host_version()} does not "
            f"understand it and runs each one alone. {_ADVICE}"
        )


def _launched_ranks() -> int:
    sizes = (os.environ.get(name, "") for name in _LAUNCHER_SIZES)
    return int(next(filter(str.isdecimal, sizes), 1)) if has_launcher() else 1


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
            "or a pgshim that runs on MPICH"
        )
    with _pmi.Server(store, rank, size) as server, _launcher_variables(server.variables):
        _native.init(False)
    _host.unlink_shared_memory()
    if _native.report_is_due():
        _finalize_at_exit()


@contextlib.contextmanager
def _launcher_variables(variables: dict[str, str]) -> Iterator[None]:
    """Swap an outer launcher's variables for these, which no child process may inherit."""
    outer = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if name.startswith(_LAUNCHER_PREFIXES + _LAUNCHER_SIZES) or name in variables
    }
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(outer)


def _finalize_at_exit() -> None:
    import multiprocessing.util

    def unless_threads_go_on() -> None:
        if sum(not thread.daemon for thread in threading.enumerate()) == 1:
            _finalize_for_report(os.getpid())

    atexit.register(_finalize_for_report, os.getpid())
    if multiprocessing.parent_process() and not _host.is_fresh_interpreter():
        # A forked worker skips atexit, and runs this before it waits for its threads.
        multiprocessing.util.Finalize(None, unless_threads_go_on, exitpriority=0)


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
