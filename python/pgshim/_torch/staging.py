"""Hands tensors to the library, through contiguous copies where their memory will not do."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

_NO_DISPATCH = Tensor.__torch_dispatch__


def is_plain(tensor: Tensor) -> bool:
    """Whether the tensor's memory holds its values, in order."""
    return (
        tensor.layout is torch.strided
        and tensor.is_contiguous()
        and type(tensor).__torch_dispatch__ is _NO_DISPATCH
        and not (tensor.is_conj() or tensor.is_neg())
    )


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
    """The tensors of one operation. Each method returns a DLPack capsule."""

    def __init__(self) -> None:
        self.copies: list[tuple[Tensor, Tensor]] = []  # (to, from), due when the operation ends

    def source(self, tensor: Tensor) -> object:
        if not is_plain(tensor):
            tensor = _blank(tensor, tensor.shape).copy_(tensor.detach())
        return to_dlpack(tensor)

    def target(self, tensor: Tensor, *, keep_values: bool = False) -> object:
        if is_plain(tensor):
            return to_dlpack(tensor)
        stand_in = _blank(tensor, tensor.shape)
        if keep_values:
            stand_in.copy_(tensor.detach())
        self.copies.append((tensor, stand_in))
        return to_dlpack(stand_in)

    def joined_source(self, tensors: Sequence[Tensor]) -> object:
        flat, pieces = _pieces(tensors)
        for piece, tensor in zip(pieces, tensors, strict=True):
            piece.copy_(tensor.detach())
        return to_dlpack(flat)

    def joined_target(self, tensors: Sequence[Tensor]) -> object:
        flat, pieces = _pieces(tensors)
        self.copies.extend(zip(tensors, pieces, strict=True))
        return to_dlpack(flat)

    def copy_back(self) -> None:
        # Like a direct write, this is hidden from autograd and may change inference tensors.
        with torch.inference_mode():
            for tensor, stand_in in self.copies:
                tensor.data.copy_(stand_in)
        self.copies = []
