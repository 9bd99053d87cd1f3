"""The Work that the backend returns."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from pgshim import _errors, _watcher
from pgshim._group import ProcessGroup, finish_receive
from pgshim._torch import order
from pgshim._torch.profiling import profiled
from pgshim._torch.staging import Staging
from pgshim._waiting import wait_all

NO_TIMEOUT = timedelta(0)
_TIMED_OUT = "a call ended in a timeout"

# How long get_future() drives an operation before it leaves it to a background thread. Most take
# less time than two hand-overs between threads. A thread that must take the CPU from the program
# overlaps nothing, and keeps the peers waiting for its turns, so it is worth a time slice to avoid.
_INLINE_SECONDS = 0.0005
_INLINE_SECONDS_WITHOUT_OVERLAP = 0.005
_CPUS = os.cpu_count() or 0

_copy_lock = threading.Lock()  # the watcher and the program may both find a work done


@functools.cache
def _has_spare_cpu(ranks_here: int, threads: int) -> bool:
    return len(os.sched_getaffinity(0)) > threads and _CPUS > threads * ranks_here


class Work(dist.Work):
    """Operations of the library, and the copies that complete their results.

    With a CUDA `device`, wait() only orders the current stream after the parts that are on a stream.
    `timeout` replaces the group's. If the call `blocks`, the program never sees its work.
    """

    def __init__(
        self,
        group: ProcessGroup,
        parts: Sequence[Any],  # pgshim.Work, or like it
        results: list[Tensor],
        stagings: Sequence[Staging] = (),
        device: torch.device | None = None,
        timeout: float | None = None,
        blocks: bool = False,
    ) -> None:
        super().__init__()
        self._parts = parts
        self._results = results
        self._stagings = stagings
        self._group = group
        self._device = device
        self._timeout = timeout
        self._blocks = blocks
        self._future: Future[list[Tensor]] | None = None
        self._future_is_on_stream = False

    @staticmethod
    def of_all(group: ProcessGroup, works: Sequence["Work"]) -> "Work":
        return Work(
            group,
            [part for work in works for part in work._parts],
            [result for work in works for result in work._results],
            [staging for work in works for staging in work._stagings],
            works[0]._device if works else None,
            works[-1]._timeout if works else None,
            bool(works) and works[-1]._blocks,
        )

    @profiled("wait")
    def wait(self, timeout: timedelta | float | None = NO_TIMEOUT) -> bool:
        """With a timeout, this blocks even for CUDA tensors, and may be repeated if it expires."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        if seconds is not None and seconds > 0:
            wait_all(self._parts, seconds)
        else:
            self._wait_or_give_up(self._timeout)
        if self._device:
            for part in self._parts:
                part.wait_stream(torch.cuda.current_stream(self._device).cuda_stream)
        self._copy_back()
        return True

    def _wait_or_give_up(self, seconds: float | None) -> None:
        try:
            for part in self._parts:
                if not part.is_on_stream:
                    part.wait(seconds)
        except _errors.TimeoutError:
            self._group.abort(_TIMED_OUT)
            raise
        except KeyboardInterrupt:
            if self._blocks:  # a second try would meet the wrong call
                self._group.abort("a call was interrupted")
            raise

    def _copy_back(self) -> None:
        if self._future_is_on_stream:
            self.get_future().wait()  # the copies are on its stream
        for staging in self._stagings:
            if not staging.copies:
                continue
            with _copy_lock:
                if self._device:  # the copies run on another stream than they were made for
                    for _, stand_in in staging.copies:
                        stand_in.record_stream(torch.cuda.current_stream(self._device))
                staging.copy_back()

    def is_completed(self) -> bool:
        if not all(part.is_completed() for part in self._parts):
            return False
        if self.is_success():
            self._copy_back()
        return True

    def exception(self) -> Exception | None:
        return next(filter(None, (part.exception() for part in self._parts)), None)

    def is_success(self) -> bool:
        return self.exception() is None

    def result(self) -> list[Tensor]:
        self.wait()
        return self._results

    def synchronize(self) -> None:
        if self._device:
            self.wait()

    block_current_stream = synchronize

    def get_future(self) -> Future[list[Tensor]]:
        if self._future is None:
            if self._device and self._is_on_stream():
                self._future = self._future_on_stream(self._device)
                self._future_is_on_stream = True
            else:
                self._future = self._make_future()
        return self._future

    def _is_on_stream(self) -> bool:
        pending = [part for part in self._parts if not part.is_completed()]
        return bool(pending) and all(part.is_on_stream for part in pending) and self.is_success()

    def _future_on_stream(self, device: torch.device) -> Future[Any]:
        """As in c10d: it has its value at once, and its users' streams wait for the operation."""
        future: Future[Any] = Future(devices=[device])
        with torch.cuda.stream(torch.cuda.Stream(device)):  # type: ignore[no-untyped-call,unused-ignore]
            self.wait()
            future.set_result(self._results)
        return future

    def _make_future(self) -> Future[Any]:
        signal: Future[Any] = Future(devices=[self._device] if self._device else None)
        if self._succeeds_soon():
            signal.set_result(self._results)
            return signal
        # Only an exception raised in a callback fails a future in a way that C++ callers see.
        future = signal.then(lambda _: self._outcome())
        if self.is_completed():
            signal.set_result(None)
        elif self._group.has_progress_thread and order.may_call_back_later():
            deadline = time.monotonic() + (self._timeout or self._group.timeout)
            self._signal_later(signal, deadline, order.place_in(self._group))
        else:
            self._block(signal)
        return future

    def _succeeds_soon(self) -> bool:
        """DDP comes here for every bucket, with cold caches, so each further call shows."""
        if self._device:
            return self.is_completed() and self.is_success()
        group, threads = self._group, torch.get_num_threads()
        try:
            overlaps = not group.shares_memory or _has_spare_cpu(group.size, threads)
            # Unlike a loop of tests, a wait keeps the progress thread from competing for the work.
            wait_all(self._parts, _INLINE_SECONDS if overlaps else _INLINE_SECONDS_WITHOUT_OVERLAP)
        except _errors.Error:  # _outcome raises a failure again
            return False
        self._copy_back()
        return True

    def _signal_later(self, signal: Future[None], deadline: float, place: int) -> None:
        pending = next((part for part in self._parts if not part.is_completed()), None)
        if pending is None or time.monotonic() >= deadline:
            with order.calling_back(self._group, place):
                signal.set_result(None)
        else:
            again = functools.partial(self._signal_later, signal, deadline, place)
            _watcher.call_after(self._group, pending, deadline, again)

    def _block(self, signal: Future[None]) -> None:
        """No other thread would complete the future, or none may."""
        with contextlib.suppress(_errors.Error):  # _outcome raises it again
            wait_all(self._parts, self._timeout)
        signal.set_result(None)

    def _outcome(self) -> list[Tensor]:
        if not self.is_completed():
            self._group.abort(_TIMED_OUT)
            raise _errors.TimeoutError("the operation timed out, so its group is aborted")
        if error := self.exception():
            raise error
        return self._results


class Finished(Work):
    """Stands for every blocking call of a group that has returned."""

    def __init__(self, group: ProcessGroup) -> None:
        super().__init__(group, [], [])

    def wait(self, timeout: timedelta | float | None = NO_TIMEOUT) -> bool:
        return True


class Receive(Work):
    def _wait_or_give_up(self, seconds: float | None) -> None:
        finish_receive(self._parts[0])

    def _source_rank(self) -> int:
        self._wait_or_give_up(None)
        source = self._parts[0].source_rank
        assert source is not None
        return source

    source_rank = _source_rank
