"""Arguments without the buffer protocol: DLPack producers, CUDA arrays and NumPy's dates."""

import ctypes
import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from pgshim import _errors, _native

_LEGACY_STREAM = 1  # what both protocols call the stream that CUDA calls 0
_DLPACK_CUDA_DEVICES = (2, 13)  # device memory and managed memory


class DescribedArray(NamedTuple):
    """What read_described_array in native/view.c takes apart."""

    owner: object
    address: int
    elements: int
    kind: str
    item_size: int
    read_only: bool
    contiguous: bool


def export(call: str, argument: str, array: Any, group: _native.Group) -> object:
    """Return a DLPack capsule or a DescribedArray, valid for work on the group's stream."""
    stream = group.stream or _LEGACY_STREAM
    try:
        if _is_plain_numpy(array):
            return _described(array, array.__array_interface__, stream)
        if hasattr(array, "__dlpack__"):
            return _capsule(array, stream)
        if hasattr(array, "__cuda_array_interface__"):
            return _described(array, array.__cuda_array_interface__, stream)
    except (BufferError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{call}: {argument} does not share its memory: {error}") from error
    raise TypeError(
        f"{call}: {argument} must support the buffer protocol, DLPack or "
        f"__cuda_array_interface__, and {type(array).__name__} does not"
    )


def _capsule(array: Any, stream: int) -> object:
    if hasattr(array, "is_neg"):  # a tensor of PyTorch's
        if array.is_neg():  # which it would drop silently
            raise ValueError("it stands for its negative; call resolve_neg()")
        if not array.requires_grad:  # which it refuses
            array = array.data  # keeps the memory, even if the program gives its tensor other data
    on_gpu = array.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES
    ordering = {"stream": stream} if on_gpu else {}
    try:
        return array.__dlpack__(max_version=(1, 0), copy=False, **ordering)
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__(**ordering)


def _is_plain_numpy(array: Any) -> bool:
    """NumPy shares dates, also within records, neither as a buffer nor by DLPack."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(array, numpy.ndarray) and not array.dtype.hasobject


def _described(array: Any, interface: Any, stream: int) -> DescribedArray:
    if interface.get("mask") is not None:
        raise ValueError("it has a mask")
    shape, strides, typestr = interface["shape"], interface.get("strides"), interface["typestr"]
    kind, item_size = "V" if typestr[0] == ">" else typestr[1], int(typestr[2:].partition("[")[0])
    address, read_only = interface["data"]
    if interface.get("stream") not in (None, stream):
        _synchronize(interface["stream"])
    contiguous = strides is None or _is_row_major(shape, strides, item_size)
    return DescribedArray(array, address, math.prod(shape), kind, item_size, read_only, contiguous)


def _is_row_major(shape: Sequence[int], strides: Sequence[int], item_size: int) -> bool:
    return 0 in shape or all(
        length == 1 or stride == item_size * math.prod(shape[axis + 1 :])
        for axis, (length, stride) in enumerate(zip(shape, strides, strict=True))
    )


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _synchronize(stream: int) -> None:
    """A call is ordered after one stream only, so any other producer has to finish first."""
    if code := _driver().cuStreamSynchronize(ctypes.c_void_p(stream)):
        raise _errors.from_status("PG_ERR_DEVICE", f"its stream failed with CUDA error {code}")
