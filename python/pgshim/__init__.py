"""Fast process groups over MPI, and the torch.distributed backend "pgshim"."""

from pgshim import _host

__path__[:0] = _host.builds()

from pgshim import _native, _torch
from pgshim._errors import Error, TimeoutError
from pgshim._group import Envelope, ProcessGroup, ReduceOp
from pgshim._memory import empty
from pgshim._native import (
    Memory,
    Work,
    finalize,
    host_version,
    is_initialized,
    max_tag,
    progress,
    report_count,
)
from pgshim._waiting import wait_all, wait_any

__version__ = _native.version()

SUM = ReduceOp.SUM
PRODUCT = ReduceOp.PRODUCT
MIN = ReduceOp.MIN
MAX = ReduceOp.MAX
AVG = ReduceOp.AVG
BAND = ReduceOp.BAND
BOR = ReduceOp.BOR
BXOR = ReduceOp.BXOR

__all__ = [
    "AVG",
    "BAND",
    "BOR",
    "BXOR",
    "MAX",
    "MIN",
    "PRODUCT",
    "SUM",
    "Envelope",
    "Error",
    "Memory",
    "ProcessGroup",
    "ReduceOp",
    "TimeoutError",
    "Work",
    "empty",
    "finalize",
    "host_version",
    "is_initialized",
    "max_tag",
    "progress",
    "report_count",
    "wait_all",
    "wait_any",
]

_torch.register_when_imported()
