from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, TypeAlias, final, overload

from pgshim._group import ReduceOp

# Anything with the buffer protocol, __dlpack__ or __cuda_array_interface__, or a DLPack capsule.
_Array: TypeAlias = Any
_Sizes: TypeAlias = Sequence[int]
_Options: TypeAlias = tuple[int, float, str | None]

def init(finalize_at_exit: bool, /) -> None: ...
def finalize() -> None: ...
def is_initialized() -> bool: ...
def mpi_has_started() -> bool: ...
def serve_launcher(socket: int, script: str, /) -> None: ...
def version() -> str: ...
def host_version() -> str: ...
def max_tag() -> int: ...
def progress() -> None: ...
def report_is_due() -> bool: ...
def report_count(
    call: str | None = None, path: str | None = None, detail: str | None = None
) -> int: ...
def wait_any(works: tuple[Work, ...], timeout: float | None, /) -> int: ...
def all_reduce_shortcut(
    dispatch: Callable[..., Any], observers: tuple[Callable[[], object], ...], /
) -> Callable[..., Any]: ...
def set_tensor_type(tensor_type: type, /) -> None: ...
def usual_capsule(tensor: Any, /) -> object | None: ...
def register_all_reduce(
    name: str, known_groups: dict[str, Group], general_path: Callable[[object, str], None], /
) -> None: ...

@final
class Memory:
    def __new__(cls, nbytes: int) -> Self: ...
    def __len__(self) -> int: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Work:
    @property
    def source_rank(self) -> int | None: ...
    @property
    def tag(self) -> int | None: ...
    @property
    def received_count(self) -> int: ...
    @property
    def is_on_stream(self) -> bool: ...
    def wait(self, timeout: float | None = None) -> None: ...
    def wait_stream(self, stream: int, /) -> None: ...
    def is_completed(self) -> bool: ...
    def exception(self) -> Exception | None: ...
    def cancel(self) -> None: ...
    def _ended_or_ring(self, eventfd: int, /) -> bool: ...
    def add_done_callback(self, callback: Callable[[Work], object], /) -> None: ...

class Group:
    timeout: float
    stream: int
    stream_order: bool
    @property
    def _collectives(self) -> int: ...
    def _allow_lanes(self, limit: int, /) -> None: ...
    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def world_ranks(self) -> tuple[int, ...]: ...
    @property
    def has_progress_thread(self) -> bool: ...
    @property
    def shares_memory(self) -> bool: ...
    @classmethod
    def _world(cls) -> Self: ...
    @classmethod
    def _from_comm(cls, place: tuple[int, int], options: _Options, /) -> Self: ...
    def _to_comm(self, place: tuple[int, int], /) -> None: ...
    def _create(self, ranks: bytes, options: _Options, /) -> Self: ...
    def _split(self, color: int, key: int, options: _Options, /) -> Self | None: ...
    def _sendrecv_if_overlapping(
        self, input: _Array, dst: int, tag: int, output: _Array, src: int | None, of: int | None, /
    ) -> tuple[int, int, int] | None: ...
    def destroy(self) -> None: ...
    def abort(self, reason: str = ...) -> None: ...
    def exception(self) -> Exception | None: ...
    def monitored_barrier(self, timeout: float) -> None: ...
    def isend(self, buffer: _Array, dst: int, tag: int = 0) -> Work: ...
    def irecv(self, buffer: _Array, src: int | None = None, tag: int | None = 0) -> Work: ...
    @overload
    def barrier(self, *, async_op: Literal[False] = False) -> None: ...
    @overload
    def barrier(self, *, async_op: Literal[True]) -> Work: ...
    @overload
    def broadcast(
        self, buffer: _Array, root: int = 0, *, async_op: Literal[False] = False
    ) -> None: ...
    @overload
    def broadcast(self, buffer: _Array, root: int = 0, *, async_op: Literal[True]) -> Work: ...
    @overload
    def reduce(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        root: int = 0,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def reduce(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        root: int = 0,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def allreduce(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def allreduce(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def scan(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def scan(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def exscan(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def exscan(
        self,
        input: _Array,
        output: _Array | None = None,
        op: ReduceOp = ...,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def reduce_scatter(
        self, input: _Array, output: _Array, op: ReduceOp = ..., *, async_op: Literal[False] = False
    ) -> None: ...
    @overload
    def reduce_scatter(
        self, input: _Array, output: _Array, op: ReduceOp = ..., *, async_op: Literal[True]
    ) -> Work: ...
    @overload
    def gather(
        self,
        input: _Array,
        output: _Array | None = None,
        root: int = 0,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def gather(
        self, input: _Array, output: _Array | None = None, root: int = 0, *, async_op: Literal[True]
    ) -> Work: ...
    @overload
    def scatter(
        self,
        input: _Array | None,
        output: _Array,
        root: int = 0,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def scatter(
        self, input: _Array | None, output: _Array, root: int = 0, *, async_op: Literal[True]
    ) -> Work: ...
    @overload
    def allgather(
        self, input: _Array, output: _Array, *, async_op: Literal[False] = False
    ) -> None: ...
    @overload
    def allgather(self, input: _Array, output: _Array, *, async_op: Literal[True]) -> Work: ...
    @overload
    def alltoall(
        self, input: _Array, output: _Array | None = None, *, async_op: Literal[False] = False
    ) -> None: ...
    @overload
    def alltoall(
        self, input: _Array, output: _Array | None = None, *, async_op: Literal[True]
    ) -> Work: ...
    @overload
    def reduce_scatterv(
        self,
        input: _Array,
        output: _Array,
        counts: _Sizes,
        op: ReduceOp = ...,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def reduce_scatterv(
        self,
        input: _Array,
        output: _Array,
        counts: _Sizes,
        op: ReduceOp = ...,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def gatherv(
        self,
        input: _Array,
        output: _Array | None = None,
        counts: _Sizes | None = None,
        offsets: _Sizes | None = None,
        root: int = 0,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def gatherv(
        self,
        input: _Array,
        output: _Array | None = None,
        counts: _Sizes | None = None,
        offsets: _Sizes | None = None,
        root: int = 0,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def scatterv(
        self,
        input: _Array | None,
        output: _Array,
        counts: _Sizes | None = None,
        offsets: _Sizes | None = None,
        root: int = 0,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def scatterv(
        self,
        input: _Array | None,
        output: _Array,
        counts: _Sizes | None = None,
        offsets: _Sizes | None = None,
        root: int = 0,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def allgatherv(
        self,
        input: _Array,
        output: _Array,
        counts: _Sizes,
        offsets: _Sizes | None = None,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def allgatherv(
        self,
        input: _Array,
        output: _Array,
        counts: _Sizes,
        offsets: _Sizes | None = None,
        *,
        async_op: Literal[True],
    ) -> Work: ...
    @overload
    def alltoallv(
        self,
        input: _Array,
        output: _Array,
        input_counts: _Sizes,
        output_counts: _Sizes,
        input_offsets: _Sizes | None = None,
        output_offsets: _Sizes | None = None,
        *,
        async_op: Literal[False] = False,
    ) -> None: ...
    @overload
    def alltoallv(
        self,
        input: _Array,
        output: _Array,
        input_counts: _Sizes,
        output_counts: _Sizes,
        input_offsets: _Sizes | None = None,
        output_offsets: _Sizes | None = None,
        *,
        async_op: Literal[True],
    ) -> Work: ...
