"""Waiting for several works."""

import time
from collections.abc import Iterable

from pgshim import _errors, _native
from pgshim._native import Work


def wait_any(works: Iterable[Work], timeout: float | None = None) -> int:
    """Return the lowest index of a work that is done. Its own wait() tells how it ended."""
    works = tuple(works)
    if not works:
        raise ValueError("wait_any: works is empty")
    return _native.wait_any(works, timeout)


def wait_all(works: Iterable[Work], timeout: float | None = None) -> None:
    """Wait until all are done, then raise the first failure.

    The timeout covers them all; without one, each has that of its group.
    """
    works = tuple(works)  # a generator may start them
    began = time.monotonic()
    failure = None
    for work in works:
        try:
            work.wait(None if timeout is None else max(0.0, timeout - (time.monotonic() - began)))
        except (_errors.Error, MemoryError):
            if not work.is_completed():
                raise
            failure = failure or work.exception()
    if failure:
        raise failure
