"""Finds out whether every rank expects blocks of the sizes that the others send.

Like MPI, the library lets a block be shorter than its room, which would leave rows unwritten. So
each rank adds up a hash of (sender, receiver, bytes) for what it sends, and takes away the same for
what it expects. The sum over all ranks is 0 if they agree, and all of them learn it.
"""

import array
import functools
import hashlib
import struct
from typing import Any

from pgshim import _errors
from pgshim._group import ProcessGroup

Sizes = dict[int, int]  # bytes, by the other rank


@functools.lru_cache(maxsize=4096)
def _digest(sender: int, receiver: int, size: int) -> int:
    """Python's hash() is nearly linear, so a block too long would make up for one too short."""
    block = struct.pack("3q", sender, receiver, size)
    return int.from_bytes(hashlib.blake2b(block, digest_size=8).digest())


class Agreement:
    """Behaves like a pgshim.Work, which fails, and fails the group, if the ranks disagree."""

    is_on_stream = False

    def __init__(self, group: ProcessGroup, call: str, sent: Sizes, expected: Sizes) -> None:
        self._group, self._call, self._sent, self._expected = group, call, sent, expected
        rank, balance = group.rank, 0
        for peer, size in sent.items():
            balance += _digest(rank, peer, size)
        for peer, size in expected.items():
            balance -= _digest(peer, rank, size)
        self._balance = array.array("Q", [balance % 2**64])
        self._sum = group.allreduce(self._balance, async_op=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sum, name)

    def wait(self, timeout: float | None = None) -> None:
        self._sum.wait(timeout)
        if self._balance[0]:
            raise self._give_up()

    def is_completed(self) -> bool:
        return self.exception() is not None or (self._sum.is_completed() and not self._balance[0])

    def exception(self) -> Exception | None:
        if not self._sum.is_completed():
            return None
        return self._sum.exception() or (self._give_up() if self._balance[0] else None)

    def _give_up(self) -> Exception:
        # The host would wait for a block that nobody sends.
        self._group.abort(f"the ranks disagreed on the sizes in {self._call}")
        return _errors.from_status(
            "PG_ERR_MISMATCH",
            f"{self._call}: the ranks disagree on the sizes of their blocks. In bytes by rank, "
            f"this one sends {self._sent} and expects {self._expected}",
        )
