"""pgshim.ProcessGroup. The collectives, isend and irecv come from its base in C."""

import array
import enum
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from pgshim import _errors, _launch, _native
from pgshim._native import Work

_NO_COLOR = -1


class ReduceOp(enum.IntEnum):
    """The values are those of pg_op."""

    SUM = 101
    PRODUCT = 102
    MIN = 103
    MAX = 104
    AVG = 105
    BAND = 106
    BOR = 107
    BXOR = 108


class Envelope(NamedTuple):
    """What a blocking receive found."""

    source_rank: int
    tag: int
    received_count: int


class ProcessGroup(_native.Group):
    """Processes that communicate. ProcessGroup() is the whole job, and starts MPI if need be."""

    __module__ = "pgshim"

    def __new__(cls) -> Self:
        _launch.start()
        return cls._world()

    @classmethod
    def from_comm(cls, comm: Any, *, timeout: float | None = None, name: str | None = None) -> Self:
        """Make a group with the ranks of an mpi4py communicator. All of them call."""
        _launch.start()
        return cls._from_comm(_place_of(comm), _options(0, timeout, name))

    def to_comm(self) -> Any:
        """Make an mpi4py communicator, which the caller frees. All members call."""
        from mpi4py import MPI

        comm = MPI.Intracomm()
        self._to_comm(_place_of(comm))
        return comm

    def new_group(
        self,
        ranks: Iterable[int],
        *,
        timeout: float | None = None,
        name: str | None = None,
        tag: int = 0,
    ) -> Self | None:
        """Make a group whose rank i is ranks[i] of this one.

        Only the members need to call; others get None. The tag tells apart groups that several
        threads make at once.
        """
        members = array.array("i", ranks)
        if not members or min(members) < 0 or max(members) >= self.size:
            raise ValueError(f"new_group: ranks must hold ranks from 0 to {self.size - 1}")
        if self.rank not in members:
            return None
        return self._create(members.tobytes(), _options(tag, timeout, name))

    def split(
        self,
        color: int | None,
        key: int = 0,
        *,
        timeout: float | None = None,
        name: str | None = None,
    ) -> Self | None:
        """Make a group for each color, ordered by key and then by rank. All members call."""
        if color is not None and color < 0:
            raise ValueError(f"split: color must be None, or 0 or more, not {color}")
        return self._split(_NO_COLOR if color is None else color, key, _options(0, timeout, name))

    def send(self, buffer: Any, dst: int, tag: int = 0) -> None:
        """Send, and wait until the buffer may be reused."""
        self.isend(buffer, dst, tag).wait()

    def recv(self, buffer: Any, src: int | None = None, tag: int | None = 0) -> Envelope:
        """Receive a message that fits the buffer. None matches any src or tag."""
        return _received(self.irecv(buffer, src, tag))

    def sendrecv(
        self,
        input: Any,
        output: Any,
        dst: int,
        src: int | None = None,
        send_tag: int = 0,
        recv_tag: int | None = 0,
    ) -> Envelope:
        """Send and receive at once, so that a ring of ranks cannot deadlock."""
        if found := self._sendrecv_if_overlapping(input, dst, send_tag, output, src, recv_tag):
            return Envelope(*found)
        receive = self.irecv(output, src, recv_tag)
        try:
            self.send(input, dst, send_tag)
        except BaseException:
            receive.cancel()
            raise
        return _received(receive)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # Destroying waits for pending work, which after an error may never end.
        if kind is None:
            self.destroy()

    def __repr__(self) -> str:
        try:
            return f"<pgshim.ProcessGroup {self.name!r}, rank {self.rank} of {self.size}>"
        except _errors.Error:
            return "<pgshim.ProcessGroup, destroyed>"


def _options(tag: int, timeout: float | None, name: str | None) -> tuple[int, float, str | None]:
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    return tag, timeout or 0.0, name


def _place_of(comm: Any) -> tuple[int, int]:
    from mpi4py import MPI

    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    return MPI._addressof(comm), MPI._sizeof(comm)


def finish_receive(work: Work) -> None:
    """Wait for a receive that nobody waits for again, so it must not take a later message."""
    try:
        work.wait()
    except BaseException as error:
        if not work.is_completed():
            work.cancel()
        if not isinstance(error, _errors.TimeoutError):
            raise
        # A message may have matched at the last moment.
        _native.wait_any((work,), 1.0)
        if work.exception():
            raise


def _received(work: Work) -> Envelope:
    finish_receive(work)
    assert work.source_rank is not None and work.tag is not None
    return Envelope(work.source_rank, work.tag, work.received_count)
