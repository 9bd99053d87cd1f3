"""c10d's collectives and messages over a pgshim group, in each form that PyTorch calls them."""

from collections import deque
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd import profiler

import pgshim
from pgshim._native import usual_capsule
from pgshim._torch import options, order, sparse
from pgshim._torch.agreement import Agreement, Sizes
from pgshim._torch.options import OPS, Options, one
from pgshim._torch.order import overtaken
from pgshim._torch.profiling import profiled
from pgshim._torch.staging import Staging, apart, apart_unless_block, capsule_of, repeated
from pgshim._torch.work import Receive, Work

Tensors: TypeAlias = Tensor | Sequence[Tensor]  # one tensor, bare or in a list
PerRank = Sequence[Any]  # a tensor for each rank, bare or in a list of one list
_Group: TypeAlias = Any  # pgshim.ProcessGroup, whose stubs have only the public forms of its calls

_AllreduceOptions = dist.AllreduceOptions
# From blocks of so many bytes on, a reduce for each rank takes less time than joining a list.
_LARGE_BLOCK = 32 << 10


class _Call(Staging):
    """One call being put together."""

    def __init__(self, group: pgshim.ProcessGroup, sample: Tensor | None, given: Options) -> None:
        super().__init__()
        self.group: _Group = group
        self.op, self.factor, self.root, self.timeout, self.blocks = given
        self.is_root = group.rank == self.root
        self.device = sample.device if sample is not None and sample.is_cuda else None
        # The library uses several threads only for a call that blocks.
        self.async_op = not self.blocks or self.device is not None or self.timeout is not None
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

    def in_place(self, tensor: Tensor, *, is_shared: bool = False) -> tuple[object, object]:
        """The input and the output of a reduction that overwrites the tensor."""
        if is_shared:  # with another reduction of the call, which may even run meanwhile
            return self.operand(tensor), self.stand_in(tensor)
        if self.factor is None:
            return self.target(tensor, keep_values=True), None
        return self.operand(tensor), self.target(tensor)


class Collectives:
    """A method that returns `finished` has done its work."""

    def __init__(self, group: pgshim.ProcessGroup, finished: Work | None) -> None:
        self._group: _Group = group
        self._ranks = group.size
        self._batch: list[Work] | None = None
        self._staged: deque[Work] = deque()  # collectives whose results may yet need a copy
        self._finished = finished
        self._after_cuda = False  # the group may have a stream, or be in stream order
        self._own_calls = group._collectives  # of the library, that c10d does not count

    def _call(self, sample: Tensor | None, opts: Any, **overload: Any) -> _Call:
        """A collective. c10d makes the promises of stream order for CUDA tensors."""
        order.check(self._group)
        call = _Call(self._group, sample, options.read(opts, **overload))
        if self._after_cuda and not call.device:
            self._group.stream = 0
        self._group.stream_order = self._after_cuda = call.device is not None
        return call

    def _message(self, tensor: Tensor) -> _Call:
        self._after_cuda |= tensor.is_cuda
        return _Call(self._group, tensor, options.read(None))

    def _work(
        self, call: _Call, results: list[Tensor], *parts: Any, kind: type[Work] = Work
    ) -> Work | None:
        """A part is None if it has blocked, or was not needed."""
        pending = [part for part in parts if part is not None]
        if not pending and not call.async_op:
            call.copy_back()
            return self._finished
        is_staged = call.copies and call.async_op and pending and not call.device
        if is_staged and kind is Work and call.can_copy_back():
            # A work of its own, which keeps no result alive.
            self._copy_back_unasked(Work(self._group, pending, [], [call]), pending[-1])
        work = kind(self._group, pending, results, [call], call.device, call.timeout, call.blocks)
        if self._batch is not None:
            self._batch.append(work)
        return work

    def _copy_back_unasked(self, work: Work, last_part: Any) -> None:
        """The program need not wait: as with Gloo, the result arrives by itself, or by a barrier."""
        while self._staged and self._staged[0].is_completed():
            self._staged.popleft()
        self._staged.append(work)
        if self._group.has_progress_thread:
            last_part.add_done_callback(lambda _: work.is_completed())

    def _agree(self, name: str, sent: Sizes, expected: Sizes) -> Agreement:
        self._own_calls += 1
        return Agreement(self._group, name, sent, expected)

    def _per_rank(self, tensors: PerRank, name: str) -> list[Tensor]:
        return options.per_rank(tensors, self._ranks, name)

    # ---- Reductions ----

    def allreduce(
        self, tensors: Tensors = (), opts: Any = None, timeout: Any = None, **overload: Any
    ) -> Work | None:
        # The usual call skips a _Call, and if it blocks a Work: each costs more than a small sum.
        if (
            type(opts) is _AllreduceOptions
            and type(tensors) is list
            and len(tensors) == 1
            and not (self._after_cuda or overtaken or profiler._is_profiler_enabled)
            and opts.timeout.days < 0
            and (op := OPS.get(hash(opts.reduceOp)))
            and (capsule := usual_capsule(tensors[0]))
        ):
            if not opts.asyncOp:
                self._group.allreduce(capsule, None, op)
                return self._finished
            if self._batch is None:
                part = self._group.allreduce(capsule_of(tensors[0]), None, op, async_op=True)
                return Work(self._group, [part], tensors)
        tensor = one(overload.pop("tensor", tensors))  # with_short_form would cost a call
        return self.allreduce_coalesced([tensor], opts, timeout=timeout, **overload)

    def allreduce_sparse(self, tensors: Tensors, opts: Any = None) -> Work | None:
        return self.allreduce(tensors, opts)

    @profiled("all_reduce", "tensors")
    def allreduce_coalesced(
        self, tensors: Sequence[Tensor], opts: Any = None, **overload: Any
    ) -> Work | None:
        call = self._call(tensors[0] if tensors else None, opts, **overload)
        # As with Gloo, all inputs are read before any is overwritten: weights may be tied.
        shared = repeated(tensors) if len(tensors) > 1 else ()
        prepared = [
            None if tensor.is_sparse else call.in_place(tensor, is_shared=at in shared)
            for at, tensor in enumerate(tensors)
        ]
        parts = []
        for tensor, buffers in zip(tensors, prepared, strict=True):
            if buffers:
                parts.append(self._group.allreduce(*buffers, call.op, async_op=call.async_op))
            elif call.op is pgshim.SUM and call.factor is None:
                self._group.stream_order = False  # it also exchanges counts on the CPU
                sparse.allreduce(self._group, tensor)
                self._own_calls += 2  # it makes three
                self._group.stream_order = call.device is not None
            else:
                raise ValueError("all_reduce of a sparse tensor takes ReduceOp.SUM only")
        return self._work(call, list(tensors), *parts)

    @profiled("reduce", "tensors")
    def reduce(self, tensors: Tensors, opts: Any = None, **overload: Any) -> Work | None:
        tensor = one(tensors)
        call = self._call(tensor, opts, **overload)
        buffers = call.in_place(tensor) if call.is_root else (call.operand(tensor), None)
        part = self._group.reduce(*buffers, call.op, call.root, async_op=call.async_op)
        return self._work(call, [tensor], part)

    @profiled("reduce_scatter", "input_tensors")
    def reduce_scatter(
        self, output_tensors: Tensors, input_tensors: PerRank, opts: Any = None, **overload: Any
    ) -> Work | None:
        output, inputs = one(output_tensors), self._per_rank(input_tensors, "input_list")
        call = self._call(output, opts, **overload)
        counts = [tensor.numel() for tensor in inputs]
        is_large = sum(tensor.nbytes for tensor in inputs) >= _LARGE_BLOCK * self._ranks
        if is_large and not call.device and self._group.shares_memory:
            self._own_calls += self._ranks - 1
            return self._work(call, [output], *_reduce_at_each(call, output, inputs))
        buffers = call.joined_operand(inputs), call.target(output)
        if len(set(counts)) == 1:
            part = self._group.reduce_scatter(*buffers, call.op, async_op=True)
        else:
            part = self._group.reduce_scatterv(*buffers, counts, call.op, async_op=True)
        return self._work(call, [output], part)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work | None:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    @profiled("reduce_scatter", "inputs")
    def reduce_scatter_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], opts: Any = None
    ) -> Work | None:
        call = self._call(outputs[0] if outputs else None, opts)
        # NCCL can write only over the rank's own block.
        in_place = (self._group.rank,) if call.device else (self._group.rank, 0)
        parts = [
            self._group.reduce_scatter(
                call.operand(apart_unless_block(source, to, *in_place)),
                call.target(to),
                call.op,
                async_op=call.async_op,
            )
            for to, source in zip(outputs, inputs, strict=True)
        ]
        return self._work(call, list(outputs), *parts)

    # ---- Collectives that only move data ----

    @profiled("barrier")
    def barrier(self, opts: Any = None, **overload: Any) -> Work | None:
        # As with NCCL, a rank arrives once its device has caught up.
        if torch.cuda.is_initialized():
            torch.cuda.current_stream().synchronize()
        call = self._call(None, opts, **overload)
        work = self._work(call, [], self._group.barrier(async_op=True))
        if not self._staged or work is None:
            return work
        # As with Gloo, the results of all earlier collectives are there once it has ended.
        return Work.of_all(self._group, [*self._staged, work])

    @profiled("broadcast", "tensors")
    def broadcast(self, tensors: Tensors, opts: Any = None, **overload: Any) -> Work | None:
        tensor = one(tensors)
        call = self._call(tensor, opts, **overload)
        buffer = call.source(tensor) if call.is_root else call.target(tensor)
        part = self._group.broadcast(buffer, call.root, async_op=call.async_op)
        return self._work(call, [tensor], part)

    @profiled("all_gather", "input_tensors")
    def allgather(
        self, output_tensors: PerRank, input_tensors: Tensors, opts: Any = None, **overload: Any
    ) -> Work | None:
        outputs, source = self._per_rank(output_tensors, "tensor_list"), one(input_tensors)
        call = self._call(source, opts, **overload)
        return self._work(call, outputs, *self._gather_into_list(call, outputs, source))

    @profiled("all_gather", "input_list")
    def allgather_coalesced(
        self,
        output_lists: Sequence[Sequence[Tensor]],
        input_list: Sequence[Tensor],
        opts: Any = None,
    ) -> Work | None:
        if [len(outputs) for outputs in output_lists] != [len(input_list)] * self._ranks:
            raise ValueError("output_tensor_lists needs one list per rank, as long as the inputs")
        call = self._call(input_list[0] if input_list else None, opts)
        parts = [
            part
            for source, *outputs in zip(input_list, *output_lists, strict=True)
            for part in self._gather_into_list(call, outputs, source)
        ]
        return self._work(call, [tensor for outputs in output_lists for tensor in outputs], *parts)

    def _gather_into_list(self, call: _Call, outputs: list[Tensor], source: Tensor) -> list[Any]:
        counts = [tensor.numel() for tensor in outputs]
        if call.device:
            buffers = call.source(source), call.joined_target(outputs)
            if len(set(counts)) == 1:
                return [self._group.allgather(*buffers, async_op=True)]
            return [self._group.allgatherv(*buffers, counts, async_op=True)]
        _check_dtypes([source, *outputs])
        rank = self._group.rank
        _check_own_block(source.numel(), counts[rank])
        buffers = call.source(*apart([source], outputs, own=(0, rank))), call.targets(outputs)
        return [
            self._agree("all_gather", _sizes([source] * self._ranks), _sizes(outputs)),
            self._group.allgatherv(*buffers, None, async_op=True),
        ]

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work | None:
        return self.all_gather_single_coalesced([output], [input], opts)

    @profiled("all_gather", "inputs")
    def all_gather_single_coalesced(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], opts: Any = None
    ) -> Work | None:
        call = self._call(outputs[0] if outputs else None, opts)
        parts = [
            self._group.allgather(
                call.source(apart_unless_block(source, to, self._group.rank)),
                call.target(to),
                async_op=call.async_op,
            )
            for to, source in zip(outputs, inputs, strict=True)
        ]
        return self._work(call, list(outputs), *parts)

    @profiled("gather", "input_tensors")
    def gather(
        self, output_tensors: PerRank, input_tensors: Tensors, opts: Any = None, **overload: Any
    ) -> Work | None:
        source = one(input_tensors)
        call = self._call(source, opts, **overload)
        outputs = self._like(source, output_tensors, "gather_list") if call.is_root else []
        if call.device:
            target = call.joined_target(outputs) if outputs else None
            part = self._group.gather(call.source(source), target, call.root, async_op=True)
            return self._work(call, outputs, part)
        buffers = call.source(*apart([source], outputs, own=(0, call.root))), call.targets(outputs)
        agreement = self._agree("gather", {call.root: source.nbytes}, _sizes(outputs))
        part = self._group.gatherv(*buffers, root=call.root, async_op=True)
        return self._work(call, outputs, agreement, part)

    @profiled("gather", "input")
    def gather_single(self, output: Tensor, input: Tensor, opts: Any = None) -> Work | None:
        call = self._call(input, opts)
        target = call.target(output) if call.is_root else None
        if call.is_root:
            input = apart_unless_block(input, output, call.root)
        part = self._group.gather(call.source(input), target, call.root, async_op=True)
        return self._work(call, [output], part)

    @profiled("scatter", "input_tensors")
    def scatter(
        self, output_tensors: Tensors, input_tensors: PerRank, opts: Any = None, **overload: Any
    ) -> Work | None:
        output = one(output_tensors)
        call = self._call(output, opts, **overload)
        inputs = self._like(output, input_tensors, "scatter_list") if call.is_root else []
        if call.device:
            source = call.joined_source(inputs) if inputs else None
            part = self._group.scatter(source, call.target(output), call.root, async_op=True)
            return self._work(call, [output], part)
        buffers = call.sources(apart(inputs, [output], own=(call.root, 0))), call.target(output)
        agreement = self._agree("scatter", _sizes(inputs), {call.root: output.nbytes})
        part = self._group.scatterv(*buffers, root=call.root, async_op=True)
        return self._work(call, [output], agreement, part)

    def _like(self, model: Tensor, tensors: PerRank, name: str) -> list[Tensor]:
        blocks = self._per_rank(tensors, name)
        if any(block.numel() != model.numel() for block in blocks):
            raise ValueError(f"every tensor of {name} must have {model.numel()} elements")
        _check_dtypes([model, *blocks])
        return blocks

    # Both take the `v` form even for equal blocks: another rank's blocks may be unequal.

    @profiled("all_to_all", "input_tensors")
    def alltoall(
        self, output_tensors: Sequence[Tensor], input_tensors: Sequence[Tensor], opts: Any = None
    ) -> Work | None:
        outputs = self._per_rank(output_tensors, "output_tensor_list")
        inputs = self._per_rank(input_tensors, "input_tensor_list")
        call = self._call(outputs[0], opts)
        sent, expected = ([tensor.numel() for tensor in side] for side in (inputs, outputs))
        if call.device:
            joined = call.joined_source(inputs), call.joined_target(outputs)
            part = self._group.alltoallv(*joined, sent, expected, async_op=True)
            return self._work(call, outputs, part)
        _check_dtypes([*inputs, *outputs])
        buffers = call.sources(apart(inputs, outputs)), call.targets(outputs)
        agreement = self._agree("all_to_all", _sizes(inputs), _sizes(outputs))
        part = self._group.alltoallv(*buffers, None, None, async_op=True)
        return self._work(call, outputs, agreement, part)

    @profiled("all_to_all", "input")
    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        opts: Any = None,
        **overload: Any,
    ) -> Work | None:
        call = self._call(output, opts, **overload)
        sent = options.split_counts(input, input_split_sizes, self._ranks, "input")
        expected = options.split_counts(output, output_split_sizes, self._ranks, "output")
        buffers = call.source(apart_unless_block(input, output)), call.target(output)
        agreement = None
        if not call.device:  # in stream order, nothing may wait for the other ranks
            _check_dtypes([input, output])
            agreement = self._agree(
                "all_to_all_single", _split_sizes(input, sent), _split_sizes(output, expected)
            )
        part = self._group.alltoallv(*buffers, sent, expected, async_op=True)
        return self._work(call, [output], agreement, part)

    # ---- Point-to-point ----

    @profiled("send", "tensors")
    def send(self, tensors: Tensors, dstRank: int, tag: int = 0) -> Work | None:
        tensor = one(tensors)
        call = self._message(tensor)
        return self._work(call, [tensor], self._group.isend(call.source(tensor), dstRank, tag))

    @profiled("recv", "tensors")
    def recv(self, tensors: Tensors, srcRank: int | None, tag: int = 0) -> Work | None:
        tensor = one(tensors)
        call = self._message(tensor)
        # A message may be shorter than the tensor.
        part = self._group.irecv(call.target(tensor, keep_values=True), srcRank, tag)
        return self._work(call, [tensor], part, kind=Receive)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> Work | None:
        return self.recv(tensors, None, tag)

    # ---- Batches: calls start at once, and one Work stands for them all ----

    def start_coalescing(self) -> None:
        self._batch = []

    def end_coalescing(self) -> Work:
        works, self._batch = self._batch or [], None
        return Work.of_all(self._group, works)


def _reduce_at_each(call: _Call, output: Tensor, inputs: Sequence[Tensor]) -> list[Any]:
    """A reduce_scatter whose inputs stay where they are."""
    _check_dtypes([output, *inputs])
    rank = call.group.rank
    _check_own_block(inputs[rank].numel(), output.numel())
    operands = [call.operand(tensor) for tensor in apart(inputs, [output], own=(rank, 0))]
    target = call.target(output)
    return [
        call.group.reduce(operand, target, call.op, root, async_op=call.async_op)
        for root, operand in enumerate(operands)
    ]


def _sizes(tensors: Sequence[Tensor]) -> Sizes:
    return {rank: tensor.nbytes for rank, tensor in enumerate(tensors)}


def _split_sizes(tensor: Tensor, counts: Sequence[int]) -> Sizes:
    return {rank: count * tensor.itemsize for rank, count in enumerate(counts)}


# Where a call has several parts, bad arguments must be found before the first has started.


def _check_dtypes(tensors: Sequence[Tensor]) -> None:
    if len(dtypes := {tensor.dtype for tensor in tensors}) > 1:
        raise TypeError(f"the tensors of a call must have one dtype, not {dtypes}")


def _check_own_block(sent: int, expected: int) -> None:
    if sent != expected:
        raise ValueError(f"this rank's own block has {sent} elements, but room for {expected}")
