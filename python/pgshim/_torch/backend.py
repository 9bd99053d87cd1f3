"""The two shapes in which PyTorch takes the collectives, and the life of their group."""

import contextlib
import functools
import math
import sys
import types
import weakref
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import Backend as C10dBackend

import pgshim
from pgshim._torch import BACKEND, ops, startup
from pgshim._torch.collectives import Collectives
from pgshim._torch.options import with_short_form
from pgshim._torch.work import Finished, Receive, Work

# A Backend may be Python from 2.14 on, but before 2.16 its Work's is_completed() and source_rank()
# are never called.
TAKES_PYTHON_BACKENDS = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 16)

_SECONDS_AFTER_ERROR = 1.0


def create(options: Any) -> "Backend | ProcessGroup":
    """From PyTorch's _DistributedBackendOptions. Only members call."""
    group = startup.join(options)
    own_options = C10dBackend.Options(BACKEND, options.timeout)
    if not TAKES_PYTHON_BACKENDS:
        _keep_works_that_ddp_holds()
        return ProcessGroup(group, own_options, options.store)
    own_options.group_name = options.group_id
    own_options.global_ranks_in_group = options.global_ranks_in_group
    return Backend(group, own_options)


@functools.cache
def _keep_works_that_ddp_holds() -> None:
    """Under Join, DDP keeps only the C++ half of a Work, whose wait() alone never returns."""
    reducer_type: Any = dist.Reducer
    hand_over = reducer_type._set_forward_pass_work_handle
    held: weakref.WeakKeyDictionary[object, object] = weakref.WeakKeyDictionary()

    def keep(reducer: object, work: object, static_world_size: bool) -> None:
        held[reducer] = work
        hand_over(reducer, work, static_world_size)

    reducer_type._set_forward_pass_work_handle = keep


def _handles_an_error() -> bool:
    error = sys.exc_info()[1]
    if isinstance(error, SystemExit):
        return bool(error.code)
    return isinstance(error, Exception | KeyboardInterrupt)


class _Managed(Collectives):
    # Calls start at once, so batch_isend_irecv gains nothing from a batch.
    supports_coalescing = False

    def __init__(self, group: pgshim.ProcessGroup, options: Any, finished: Work | None) -> None:
        Collectives.__init__(self, group, finished)
        self._options = options

    @property
    def options(self) -> Any:
        return self._options

    def set_timeout(self, timeout: timedelta) -> None:
        self._group.timeout = timeout.total_seconds() or math.inf
        self._options._timeout = timeout

    _set_default_timeout = set_timeout

    def abort(self) -> None:
        ops.known_groups.clear()
        self._group.abort()

    def shutdown(self) -> None:
        ops.known_groups.clear()
        # Destroying a failed group may wait for the very peer that made it fail.
        with contextlib.suppress(pgshim.Error):  # destroyed already
            if self._group.exception():
                return
        if not _handles_an_error():
            self._group.destroy()
            return
        # In a `finally` clause, pending work must not hold the program's own error back for long.
        with contextlib.suppress(pgshim.Error):
            self._group.timeout = min(self._group.timeout, _SECONDS_AFTER_ERROR)
        try:
            self._group.destroy()
        except pgshim.TimeoutError:
            self._group.abort("the group was destroyed after an error, with work pending")

    def getBackendName(self) -> str:
        return BACKEND

    def _get_sequence_number_for_group(self) -> int:
        return self._group._collectives - self._own_calls

    def _set_sequence_number_for_group(self) -> None:
        """Every rank counts from 0."""

    def _monitored_barrier(self, timeout: timedelta | None) -> None:
        given = timeout.total_seconds() if timeout else 0
        self._group.monitored_barrier(given if given > 0 else self._group.timeout)


class Backend(_Managed, C10dBackend):
    """Serves some devices of a ProcessGroup of PyTorch's own, behind its dispatcher."""

    supports_splitting = True

    def __init__(self, group: pgshim.ProcessGroup, options: Any) -> None:
        C10dBackend.__init__(self, group.rank, group.size)
        _Managed.__init__(self, group, options, finished=None)  # as NCCL's backend does

    def split(self, store: dist.Store, ranks: Sequence[int], options: Any) -> "Backend | None":
        group = startup.subgroup(self._group, ranks, options._timeout, options.group_name)
        if group is None:
            return None
        global_ranks = self._options.global_ranks_in_group or range(self._group.size)
        options.global_ranks_in_group = [global_ranks[rank] for rank in ranks]
        return Backend(group, options)

    def supports_tensor_alloc(self, device: torch.device | int) -> bool:
        """C++ passes the device's index, which for the CPU is -1."""
        on_cpu = device < 0 if isinstance(device, int) else device.type == "cpu"
        return on_cpu and self._group.shares_memory

    def allocate_tensor(self, size: int, *, dtype: torch.dtype, device: torch.device) -> Any:
        """For DDP's buckets, which the ranks then reduce where they lie."""
        if device.type != "cpu":
            raise ValueError(f"pgshim allocates tensors on the CPU only, not on {device}")
        return pgshim.empty(size, dtype)

    def perform_nocolor_split(self, device: torch.device) -> None:
        """Only members take part in making a group."""

    def monitored_barrier(self, opts: Any = None, wait_all_ranks: bool = False) -> None:
        self._monitored_barrier(getattr(opts, "timeout", opts))


class ProcessGroup(_Managed, dist.ProcessGroup):
    """Stands for the whole group, and for the backend of each device. C++ calls it too."""

    supports_splitting = False

    def __init__(self, group: pgshim.ProcessGroup, options: Any, store: dist.Store) -> None:
        dist.ProcessGroup.__init__(self, group.rank, group.size)
        _Managed.__init__(self, group, options, Finished(group))
        self._store = store
        self._name = self._description = ""

    # Here a program's own call arrives as it was written.
    broadcast = with_short_form(Collectives.broadcast, "tensor", "root", "timeout")
    reduce = with_short_form(Collectives.reduce, "tensor", "root", "op", "timeout")
    allgather = with_short_form(Collectives.allgather, "output_tensors", "input_tensor", "timeout")
    gather = with_short_form(
        Collectives.gather, "output_tensors", "input_tensor", "root", "timeout"
    )
    scatter = with_short_form(
        Collectives.scatter, "output_tensor", "input_tensors", "root", "timeout"
    )
    reduce_scatter = with_short_form(Collectives.reduce_scatter, "output", "input", "op", "timeout")
    reduce_scatter_single = with_short_form(
        Collectives.reduce_scatter_single, "outputTensor", "inputTensor"
    )

    # The names that some of these releases call.
    _allgather_base = Collectives.all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = Collectives.all_gather_single_coalesced
    alltoall_base = Collectives.all_to_all_single
    gather_into_tensor = Collectives.gather_single
    reduce_scatter_tensor_coalesced = Collectives.reduce_scatter_single_coalesced

    def monitored_barrier(
        self, timeout: timedelta | None = None, wait_all_ranks: bool = False
    ) -> None:
        self._monitored_barrier(timeout)

    def _start_coalescing(self, device: torch.device) -> None:
        self.start_coalescing()

    def _end_coalescing(self, device: torch.device) -> Work:
        return self.end_coalescing()

    def get_group_store(self) -> dist.Store:
        return self._store

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def _get_backend(self, device: torch.device) -> Any:
        return self

    def _get_backend_name(self) -> str:
        return BACKEND

    get_backend = _get_backend

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu"), *([torch.device("cuda")] if torch.cuda.is_available() else [])]


def _keep_from_compiler(*classes: type) -> None:
    """After a graph break, torch.compile would take on every Python method that PyTorch calls.
    Unlike torch.compiler.disable, this adds nothing to a call."""
    frames: Any = torch._C._dynamo.eval_frame
    never = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for member in (member for kind in classes for member in vars(kind).values()):
        if isinstance(function := getattr(member, "fget", member), types.FunctionType):
            frames.set_code_exec_strategy(function.__code__, never)


with contextlib.suppress(AttributeError, TypeError):  # a later PyTorch may have other private names
    _keep_from_compiler(Collectives, _Managed, Backend, ProcessGroup, Work, Finished, Receive)
