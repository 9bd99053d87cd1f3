"""Reads the arguments of ProcessGroup's methods, in each form that PyTorch's overloads accept."""

import functools
import inspect
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import torch.distributed as dist
from torch import Tensor

from pgshim._group import ReduceOp

# Hashing is the quickest way to read a ReduceOp, and gives the same for a bare ReduceOp.SUM.
OPS = {hash(getattr(dist.ReduceOp, op.name)): op for op in ReduceOp}
_PREMUL_SUM = hash(dist.ReduceOp.RedOpType.PREMUL_SUM)


class Options(NamedTuple):
    op: ReduceOp
    factor: Tensor | float | None  # by which each input is multiplied first
    root: int
    timeout: float | None
    blocks: bool  # the caller would wait at once


def read(opts: Any, op: Any = None, root: int = 0, timeout: timedelta | None = None) -> Options:
    """`opts` is an options object, or what a short form takes in its place."""
    if isinstance(opts, int):
        root = opts
    elif isinstance(opts, timedelta):
        timeout = opts
    elif hasattr(opts, "timeout"):
        op, timeout = getattr(opts, "reduceOp", None), opts.timeout
        root = getattr(opts, "rootRank", 0)
    elif opts is not None:
        op = opts
    seconds = timeout.total_seconds() if timeout and timeout > timedelta(0) else None
    blocks = not getattr(opts, "asyncOp", True)
    if op is None:
        return Options(ReduceOp.SUM, None, root, seconds, blocks)
    if (code := hash(op)) == _PREMUL_SUM:
        return Options(ReduceOp.SUM, op.__getstate__()[1], root, seconds, blocks)
    if code not in OPS:
        raise ValueError(f"pgshim does not know the reduction {op}")
    return Options(OPS[code], None, root, seconds, blocks)


def with_short_form(method: Callable[..., Any], *short: str) -> Any:
    """A method that also takes the parameters which PyTorch's second overload has."""
    own = list(inspect.signature(method).parameters)[1:]
    tensors = own.index("opts")
    renamed = dict(zip(short[:tensors], own[:tensors], strict=True))

    @functools.wraps(method)
    def either(self: object, *values: Any, **named: Any) -> Any:
        if not named and len(values) <= tensors + 1:
            return method(self, *values)
        named = {renamed.get(name, name): value for name, value in named.items()}
        rest = dict(zip(short[tensors + 1 :], values[tensors + 1 :], strict=False))
        return method(self, *values[: tensors + 1], **rest, **named)

    return either


def one(tensors: Tensor | Sequence[Tensor]) -> Tensor:
    if type(tensors) is not list and isinstance(tensors, Tensor):  # the first test is quicker
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"pgshim takes one tensor for each process, not {len(tensors)}")
    return tensors[0]


def per_rank(tensors: Sequence[Any], ranks: int, name: str) -> list[Tensor]:
    if len(tensors) == 1 and not isinstance(tensors[0], Tensor):
        tensors = tensors[0]
    if len(tensors) != ranks:
        raise ValueError(f"{name} has {len(tensors)} tensors, but the group has {ranks} ranks")
    return list(tensors)


def split_counts(tensor: Tensor, rows: Sequence[int], ranks: int, name: str) -> list[int]:
    """The elements for each rank, from the rows for each; no rows means equal shares."""
    total = tensor.shape[0] if tensor.dim() else 1
    if not len(rows):
        if total % ranks:
            raise ValueError(f"{name} has {total} rows, which {ranks} ranks cannot share equally")
        rows = [total // ranks] * ranks
    if len(rows) != ranks or sum(rows) != total:
        raise ValueError(f"{name} has {total} rows for {ranks} ranks, but its splits are {rows}")
    row = tensor.numel() // total if total else 0
    return [int(count) * row for count in rows]
