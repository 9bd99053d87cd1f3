"""torch.distributed's ProcessGroup over a pgshim group. PyTorch's C++ calls these methods too."""

import contextlib
import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils.dlpack import to_dlpack

import pgshim
from pgshim._torch import BACKEND, ops, options, sparse
from pgshim._torch.options import OPS, Options, one
from pgshim._torch.staging import Staging, is_plain
from pgshim._torch.work import Finished, Receive, Work

Tensors: TypeAlias = Tensor | Sequence[Tensor]  # one tensor, bare or in a list
PerRank = Sequence[Any]  # a tensor for each rank, bare or in a list of one list

_AllreduceOptions = dist.AllreduceOptions


class _Call(Staging):
    """One call being put together."""

    def __init__(self, group: pgshim.ProcessGroup, sample: Tensor | None, given: Options) -> None:
        super().__init__()
        self.group = group
        self.op, self.factor, self.root, self.timeout = given
        self.is_root = group.rank == self.root
        self.device = sample.device if sample is not None and sample.is_cuda else None
        if self.device:
            group.stream = torch.cuda.current_stream(self.device).cuda_stream

    def operand(self, tensor: Tensor) -> object:
        return self.source(tensor if self.factor is None else self._scaled(tensor))

    def joined_operand(self, tensors: Sequence[Tensor]) -> object:
        return self.joined_source(
            tensors if self.factor is None else [self._scaled(tensor) for tensor in tensors]
        )

    def _scaled(self, tensor: Tensor) -> Tensor:
        assert self.factor is not None
        return (tensor.detach() * self.factor).to(tensor.dtype)

    def apart(self, source: Tensor, target: Tensor, block: int | None = None) -> Tensor:
        """NCCL cannot write over the start of its input, unless that is its own `block`."""
        if self.device and block != 0 and source.data_ptr() == target.data_ptr():
            return source.detach().clone()
        return source

    def in_place(self, tensor: Tensor) -> tuple[object, object]:
        """The input and the output of a reduction that overwrites the tensor."""
        if self.factor is None:
            return self.target(tensor, keep_values=True), None
        return self.operand(tensor), self.target(tensor)


class ProcessGroup(dist.ProcessGroup):
    # What torch.distributed asks of the object that _get_backend returns.
    supports_coalescing = False
    supports_splitting = False

    def __init__(self, group: pgshim.ProcessGroup) -> None:
        super().__init__(group.rank, group.size)
        self._group = group
        self._ranks = group.size
        self._name = self._description = ""
        self._batch: list[Work] | None = None
        self._finished = Finished(group)
        self._after_cuda = False  # the group may have a stream, or be in stream order

    def _call(self, sample: Tensor | None, opts: Any, **overload: Any) -> _Call:
        """A collective. c10d makes the promises of stream order for CUDA tensors."""
        call = _Call(self._group, sample, options.read(opts, **overload))
        if self._after_cuda and not call.device:
            self._group.stream = 0
        self._group.stream_order = self._after_cuda = call.device is not None
        return call

    def _message(self, tensor: Tensor) -> _Call:
        self._after_cuda |= tensor.is_cuda
        return _Call(self._group, tensor, options.read(None))

    def _work(
        self, call: _Call, results: list[Tensor], *parts: pgshim.Work, kind: type[Work] = Work
    ) -> Work:
        work = kind(self._group, parts, results, call, call.device, call.timeout)
        if self._batch is not None:
            self._batch.append(work)
        return work

    def _per_rank(self, tensors: PerRank, name: str) -> list[Tensor]:
        return options.per_rank(tensors, self._ranks, name)

    # ---- Reductions ----

    def allreduce(self, tensors: Tensors, opts: Any = None, **overload: Any) -> Work:
        tensor = one(tensors)
        # The usual call skips a _Call, and if it blocks a Work: each costs more than a small sum.
        if type(opts) is _AllreduceOptions and opts.timeout.days < 0:
            op = OPS.get(hash(opts.reduceOp))
            if op and tensor.is_cpu and not self._after_cuda and is_plain(tensor):
                if not opts.asyncOp:
                    self._group.allreduce(to_dlpack(tensor), None, op)
                    return self._finished
                if self._batch is None:
                    part = self._group.allreduce(to_dlpack(tensor), None, op, async_op=True)
                    return Work(self._group, [part], [tensor], Staging())
        return self.allreduce_coalesced([tensor], opts, **overload)

    def allreduce_coalesced(
        self, tensors: Sequence[Tensor], opts: Any = None, **overload: Any
    ) -> Work:
        call = self._call(tensors[0] if tensors else None, opts, **overload)
        parts = []
        for tensor in tensors:
            if not tensor.is_sparse:
                parts.append(self._group.allreduce(*call.in_place(tensor), call.op, async_op=True))
            elif call.op is pgshim.SUM and call.factor is None:
                self._group.stream_order = False  # it also exchanges counts on the CPU
                sparse.allreduce(self._group, tensor)
                self._group.stream_order = call.device is not None
            else:
                raise ValueError("all_reduce of a sparse tensor takes ReduceOp.SUM only")
        return self._work(call, list(tensors), *parts)

    def reduce(self, tensors: Tensors, opts: Any = None, op: Any = None, **overload: Any) -> Work:
        tensor = one(tensors)
        call = self._call(tensor, opts, op=op, **overload)
        buffers = call.in_place(tensor) if call.is_root else (call.operand(tensor), None)
        part = self._group.reduce(*buffers, call.op, call.root, async_op=True)
        return self._work(call, [tensor], part)

    def reduce_scatter(
        self, output_tensors: Tensors, input_tensors: PerRank, opts: Any = None, **overload: Any
    ) -> Work:
        output, inputs = one(output_tensors), self._per_rank(input_tensors, "input_list")
        call = self._call(output, opts, **overload)
        buffers = call.joined_operand(inputs), call.target(output)
        counts = [tensor.numel() for tensor in inputs]
        if len(set(counts)) == 1:
            part = self._group.reduce_scatter(*buffers, call.op, async_op=True)
        else:
            part = self._group.reduce_scatterv(*buffers, counts, call.op, async_op=True)
        return self._work(call, [output], part)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], opts: Any = None
    ) -> Work:
        call = self._call(outputs[0] if outputs else None, opts)
        parts = [
            self._group.reduce_scatter(
                call.operand(call.apart(source, to, self._group.rank)),
                call.target(to),
                call.op,
                async_op=True,
            )
            for to, source in zip(outputs, inputs, strict=True)
        ]
        return self._work(call, list(outputs), *parts)

    # ---- Collectives that only move data ----

    def barrier(self, opts: Any = None, **overload: Any) -> Work:
        # As with NCCL, a rank arrives once its device has caught up.
        if torch.cuda.is_initialized():
            torch.cuda.current_stream().synchronize()
        return self._work(
            self._call(None, opts, **overload), [], self._group.barrier(async_op=True)
        )

    def monitored_barrier(
        self, timeout: timedelta | None = None, wait_all_ranks: bool = False
    ) -> None:
        self._group.monitored_barrier(timeout.total_seconds() if timeout else self._group.timeout)

    def broadcast(self, tensors: Tensors, opts: Any = None, **overload: Any) -> Work:
        tensor = one(tensors)
        call = self._call(tensor, opts, **overload)
        buffer = call.source(tensor) if call.is_root else call.target(tensor)
        return self._work(call, [tensor], self._group.broadcast(buffer, call.root, async_op=True))

    def allgather(
        self, output_tensors: PerRank, input_tensors: Tensors, opts: Any = None, **overload: Any
    ) -> Work:
        outputs, source = self._per_rank(output_tensors, "tensor_list"), one(input_tensors)
        call = self._call(source, opts, **overload)
        return self._work(call, outputs, _gather_into_list(call, outputs, source))

    def allgather_coalesced(
        self,
        output_lists: Sequence[Sequence[Tensor]],
        input_list: Sequence[Tensor],
        opts: Any = None,
    ) -> Work:
        if [len(outputs) for outputs in output_lists] != [len(input_list)] * self._ranks:
            raise ValueError("output_tensor_lists needs one list per rank, as long as the inputs")
        call = self._call(input_list[0] if input_list else None, opts)
        parts = [
            _gather_into_list(call, outputs, source)
            for source, *outputs in zip(input_list, *output_lists, strict=True)
        ]
        return self._work(call, [tensor for outputs in output_lists for tensor in outputs], *parts)

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([output], [input], opts)

    def all_gather_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], opts: Any = None
    ) -> Work:
        call = self._call(outputs[0] if outputs else None, opts)
        parts = [
            self._group.allgather(call.source(source), call.target(to), async_op=True)
            for to, source in zip(outputs, inputs, strict=True)
        ]
        return self._work(call, list(outputs), *parts)

    def gather(
        self, output_tensors: PerRank, input_tensors: Tensors, opts: Any = None, **overload: Any
    ) -> Work:
        source = one(input_tensors)
        call = self._call(source, opts, **overload)
        outputs = self._like(source, output_tensors, "gather_list") if call.is_root else []
        target = call.joined_target(outputs) if outputs else None
        part = self._group.gather(call.source(source), target, call.root, async_op=True)
        return self._work(call, outputs, part)

    def gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work:
        call = self._call(input, opts)
        target = call.target(output) if call.is_root else None
        part = self._group.gather(call.source(input), target, call.root, async_op=True)
        return self._work(call, [output], part)

    def scatter(
        self, output_tensors: Tensors, input_tensors: PerRank, opts: Any = None, **overload: Any
    ) -> Work:
        output = one(output_tensors)
        call = self._call(output, opts, **overload)
        inputs = self._like(output, input_tensors, "scatter_list") if call.is_root else []
        source = call.joined_source(inputs) if inputs else None
        part = self._group.scatter(source, call.target(output), call.root, async_op=True)
        return self._work(call, [output], part)

    def _like(self, model: Tensor, tensors: PerRank, name: str) -> list[Tensor]:
        blocks = self._per_rank(tensors, name)
        if any(block.numel() != model.numel() for block in blocks):
            raise ValueError(f"every tensor of {name} must have {model.numel()} elements")
        return blocks

    # Both take the `v` form even for equal blocks: another rank's blocks may be unequal.

    def alltoall(
        self, output_tensors: Sequence[Tensor], input_tensors: Sequence[Tensor], opts: Any = None
    ) -> Work:
        outputs = self._per_rank(output_tensors, "output_tensor_list")
        inputs = self._per_rank(input_tensors, "input_tensor_list")
        call = self._call(outputs[0], opts)
        part = self._group.alltoallv(
            call.joined_source(inputs),
            call.joined_target(outputs),
            [tensor.numel() for tensor in inputs],
            [tensor.numel() for tensor in outputs],
            async_op=True,
        )
        return self._work(call, outputs, part)

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        opts: Any = None,
        **overload: Any,
    ) -> Work:
        call = self._call(output, opts, **overload)
        part = self._group.alltoallv(
            call.source(call.apart(input, output)),
            call.target(output),
            options.split_counts(input, input_split_sizes, self._ranks, "input"),
            options.split_counts(output, output_split_sizes, self._ranks, "output"),
            async_op=True,
        )
        return self._work(call, [output], part)

    # The names that other releases of PyTorch call.
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    alltoall_base = all_to_all_single
    gather_into_tensor = gather_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced

    # ---- Point-to-point ----

    def send(self, tensors: Tensors, dstRank: int, tag: int = 0) -> Work:
        tensor = one(tensors)
        call = self._message(tensor)
        return self._work(call, [tensor], self._group.isend(call.source(tensor), dstRank, tag))

    def recv(self, tensors: Tensors, srcRank: int | None, tag: int = 0) -> Work:
        tensor = one(tensors)
        call = self._message(tensor)
        # A message may be shorter than the tensor.
        part = self._group.irecv(call.target(tensor, keep_values=True), srcRank, tag)
        return self._work(call, [tensor], part, kind=Receive)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> Work:
        return self.recv(tensors, None, tag)

    # ---- Batches: calls start at once, and one Work stands for them all ----

    def _start_coalescing(self, device: torch.device) -> None:
        self._batch = []

    def _end_coalescing(self, device: torch.device) -> Work:
        works, self._batch = self._batch or [], None
        return Work.of_all(self._group, works)

    # ---- The group itself ----

    def set_timeout(self, timeout: timedelta) -> None:
        self._group.timeout = timeout.total_seconds() or math.inf

    def abort(self) -> None:
        ops.known_groups.clear()
        self._group.abort()

    def shutdown(self) -> None:
        ops.known_groups.clear()
        # Destroying a failed group may wait for the very peer that made it fail.
        with contextlib.suppress(pgshim.Error):  # destroyed already
            if self._group.exception():
                return
        self._group.destroy()

    def getBackendName(self) -> str:
        return BACKEND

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


def _gather_into_list(call: _Call, outputs: Sequence[Tensor], source: Tensor) -> pgshim.Work:
    buffers = call.source(source), call.joined_target(outputs)
    counts = [tensor.numel() for tensor in outputs]
    if len(set(counts)) == 1:
        return call.group.allgather(*buffers, async_op=True)
    return call.group.allgatherv(*buffers, counts, async_op=True)
