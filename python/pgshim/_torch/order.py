"""The order of a group's collectives, when the callbacks of a future start some.

Where a future is done at once, its callbacks run before the program's next collective. Where it is
late, they run on the watcher, perhaps after that one. Ranks that differ in this mix their calls up.
"""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from typing import Any

from pgshim import _errors, _watcher

# PyTorch's hooks with such callbacks. Waiting for every future instead could deadlock a program.
_CHAINING_MODULES = {
    f"torch.distributed.algorithms.ddp_comm_hooks.{name}"
    for name in ("powerSGD_hook", "quantization_hooks")
}

# The groups on which the program has gone on while the callbacks that now run were due.
overtaken: set[object] = set()


def may_call_back_later() -> bool:
    """Whether the future that is being made may be left to the watcher."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") not in _CHAINING_MODULES:
        frame = frame.f_back
    return frame is None and not _watcher.is_current_thread()


def place_in(group: Any) -> int:
    return int(group._collectives)


@contextlib.contextmanager
def calling_back(group: object, place: int) -> Iterator[None]:
    """Around the callbacks of a late future, which was made at that place."""
    with contextlib.suppress(_errors.Error):  # destroyed, so no collective can follow
        if place_in(group) != place:
            overtaken.add(group)
    try:
        yield
    finally:
        overtaken.discard(group)


def check(group: object) -> None:
    """Before a collective."""
    if group in overtaken and _watcher.is_current_thread():
        warnings.warn(
            "pgshim: a future's callback starts a collective after the program has started a later "
            "one on that group. The ranks may now disagree on their order, and get wrong results. "
            "Call wait() on the work before get_future().",
            RuntimeWarning,
            stacklevel=1,
        )
