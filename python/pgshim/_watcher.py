"""Threads that call back when work is done.

The library's own callbacks run on its progress thread, which must never wait for the GIL or for a
callback that starts another collective. So they only ring a bell, which wakes a watcher. A watcher
serves one group at a time, since the ranks may see the work of two groups end in different orders.
"""

import atexit
import functools
import math
import os
import select
import threading
import time
import traceback
from collections.abc import Callable
from typing import NamedTuple

from pgshim import _errors, _native
from pgshim._native import Work

_LONGEST_SLEEP = 3600.0  # seconds; poll() takes no huge timeout


class _Entry(NamedTuple):
    group: _native.Group
    work: Work
    deadline: float
    callback: Callable[[], object]


class _Watcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="pgshim-watcher", daemon=True)
        self._bell = os.eventfd(0)
        self._entries: list[_Entry] = []  # any thread appends; only this one removes
        self._stopping = False
        atexit.register(self._stop_before_exit)
        self.start()

    @property
    def group(self) -> _native.Group | None:
        """The one that it serves, until its last callback has returned."""
        return next((entry.group for entry in self._entries), None)

    def add(self, entry: _Entry) -> None:
        self._entries.append(entry)
        os.eventfd_write(self._bell, 1)

    def run(self) -> None:
        bell = select.poll()
        bell.register(self._bell, select.POLLIN)
        while not self._stopping:
            deadline = min((entry.deadline for entry in self._entries), default=math.inf)
            if bell.poll(1000 * min(max(deadline - time.monotonic(), 0), _LONGEST_SLEEP)):
                os.eventfd_read(self._bell)
            self._call_those_due()
        self._call_those_due()  # those that fell due during the last round

    def _call_those_due(self) -> None:
        for entry in self._entries.copy():
            if entry.work._ended_or_ring(self._bell) or time.monotonic() >= entry.deadline:
                try:
                    entry.callback()
                except BaseException:  # noqa: BLE001 - one bad callback must not starve the others
                    traceback.print_exc()
                self._entries.remove(entry)

    def _stop_before_exit(self) -> None:
        """A daemon thread that meets the interpreter's end inside PyTorch aborts the process."""
        self._stopping = True
        os.eventfd_write(self._bell, 1)
        self.join(timeout=5)


_watchers: list[_Watcher] = []
_choice_lock = threading.Lock()


def watch(work: Work, group: _native.Group | None, callback: Callable[[Work], object]) -> None:
    """Work.add_done_callback."""
    if group is None or work.is_completed():
        callback(work)
    elif group.has_progress_thread:
        call_after(group, work, math.inf, functools.partial(callback, work))
    else:
        raise _errors.Error("add_done_callback needs a group with a progress thread")


def call_after(
    group: _native.Group, work: Work, deadline: float, callback: Callable[[], object]
) -> None:
    """Call back once the work is done or time.monotonic() has passed the deadline."""
    with _choice_lock:
        serving = {watcher.group: watcher for watcher in _watchers}
        watcher = serving.get(group) or serving.get(None)
        if not watcher:
            _watchers.append(watcher := _Watcher())
        watcher.add(_Entry(group, work, deadline, callback))


def is_current_thread() -> bool:
    return isinstance(threading.current_thread(), _Watcher)
