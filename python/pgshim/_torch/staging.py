"""Hands tensors to the library, through contiguous copies where their memory will not do."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from pgshim._native import usual_capsule

_NO_DISPATCH = Tensor.__torch_dispatch__


def capsule_of(tensor: Tensor) -> object | None:
    """A DLPack capsule, if the tensor's memory holds its values, in order."""
    if not _is_direct(tensor):
        return None
    tensor = _alias(tensor)
    if capsule := usual_capsule(tensor):
        return capsule
    is_plain = tensor.is_contiguous() and not (tensor.is_conj() or tensor.is_neg())
    return to_dlpack(tensor) if is_plain else None


def _alias(tensor: Tensor) -> Tensor:
    """Keeps the memory, even if the program gives its tensor other data. A mode might fake it."""
    return tensor if torch._C._len_torch_dispatch_stack() else tensor.data


def _copy(tensor: Tensor) -> Tensor:
    return _blank(tensor, tensor.shape).copy_(tensor.detach())


def apart(
    sources: Sequence[Tensor], targets: Sequence[Tensor], own: tuple[int, int] | None = None
) -> list[Tensor]:
    """The sources, with copies of those that the targets may write over.

    `own` has the indices of a source and a target that may be the very same memory.
    """
    written = defaultdict(list)
    for to, target in enumerate(targets):
        if _is_flat(target):
            written[target.untyped_storage().data_ptr()].append((to, target))

    def is_written(at: int, source: Tensor) -> bool:
        return _is_flat(source) and any(
            _overlap(source, target) and not ((at, to) == own and _coincide(source, target))
            for to, target in written.get(source.untyped_storage().data_ptr(), ())
        )

    return [_copy(it) if is_written(at, it) else it for at, it in enumerate(sources)]


def apart_unless_block(source: Tensor, target: Tensor, *blocks: int) -> Tensor:
    """The source, or a copy if the two overlap, unless one is such a block of the other."""
    if not (_is_direct(source) and _is_direct(target) and _overlap(source, target)):
        return source
    offset, read, written = target.data_ptr() - source.data_ptr(), source.nbytes, target.nbytes
    step = written if written < read else -read
    return source if any(offset == block * step for block in blocks) else source.detach().clone()


def repeated(tensors: Sequence[Tensor]) -> set[int]:
    """The indices of the contiguous tensors that share memory with another."""
    spans = [(it.data_ptr(), it.nbytes, at) for at, it in enumerate(tensors) if _is_flat(it)]
    found: set[int] = set()
    reach = reaching = 0
    for start, length, at in sorted(spans):
        if start < reach:
            found |= {at, reaching}
        if start + length > reach:
            reach, reaching = start + length, at
    return found


def _overlap(source: Tensor, target: Tensor) -> bool:
    return -target.nbytes < target.data_ptr() - source.data_ptr() < source.nbytes


def _coincide(source: Tensor, target: Tensor) -> bool:
    return source.data_ptr() == target.data_ptr() and source.nbytes == target.nbytes


def _is_direct(tensor: Tensor) -> bool:
    """Other tensors are staged, so nothing writes to them while the call runs."""
    return tensor.layout is torch.strided and type(tensor).__torch_dispatch__ is _NO_DISPATCH


def _is_expanded(tensor: Tensor) -> bool:
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    return tensor.numel() > 0 and any(size > 1 and stride == 0 for size, stride in axes)


def _is_flat(tensor: Tensor) -> bool:
    return _is_direct(tensor) and tensor.is_contiguous() and tensor.numel() > 0


def _blank(like: Tensor, shape: Sequence[int]) -> Tensor:
    if like.layout is not torch.strided:
        raise ValueError(f"pgshim takes {like.layout} tensors in all_reduce at most")
    return torch.empty(shape, dtype=like.dtype, device=like.device)


def _pieces(tensors: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """A flat tensor with room for all of them, and its pieces in their shapes."""
    if any(tensor.dtype != tensors[0].dtype for tensor in tensors):
        raise TypeError("the tensors of a list must have one dtype")
    sizes = [tensor.numel() for tensor in tensors]
    flat = _blank(tensors[0], [sum(sizes)])
    pieces = zip(flat.split_with_sizes(sizes), tensors, strict=True)
    return flat, [piece.view(tensor.shape) for piece, tensor in pieces]


class Staging:
    """The tensors of one operation. The methods return DLPack capsules.

    The `v` collectives take a tuple of them in the CPU's memory. Elsewhere a list has to be joined.
    """

    def __init__(self) -> None:
        self.copies: list[tuple[Tensor, Tensor]] = []  # (to, from), due when the operation ends

    def source(self, tensor: Tensor) -> object:
        return capsule_of(tensor) or to_dlpack(_copy(tensor))

    def target(self, tensor: Tensor, *, keep_values: bool = False) -> object:
        return capsule_of(tensor) or self.stand_in(tensor, keep_values=keep_values)

    def stand_in(self, tensor: Tensor, *, keep_values: bool = False) -> object:
        stand_in = _copy(tensor) if keep_values else _blank(tensor, tensor.shape)
        self.copies.append((_alias(tensor), stand_in))
        return to_dlpack(stand_in)

    def sources(self, tensors: Sequence[Tensor]) -> tuple[object, ...]:
        return tuple(map(self.source, tensors))

    def targets(self, tensors: Sequence[Tensor]) -> tuple[object, ...]:
        return tuple(map(self.target, tensors))

    def joined_source(self, tensors: Sequence[Tensor]) -> object:
        flat, pieces = _pieces(tensors)
        for piece, tensor in zip(pieces, tensors, strict=True):
            piece.copy_(tensor.detach())
        return to_dlpack(flat)

    def joined_target(self, tensors: Sequence[Tensor]) -> object:
        flat, pieces = _pieces(tensors)
        self.copies.extend(zip(map(_alias, tensors), pieces, strict=True))
        return to_dlpack(flat)

    def can_copy_back(self) -> bool:
        """If not, the call still takes part: refusing it here would leave the ranks out of step."""
        return not any(_is_expanded(tensor) for tensor, _ in self.copies)

    def copy_back(self) -> None:
        # Like a direct write, this is hidden from autograd and may change inference tensors.
        with torch.inference_mode():
            for tensor, stand_in in self.copies:
                tensor.data.copy_(stand_in)
        self.copies = []
