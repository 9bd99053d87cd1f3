"""Arrays in memory that peers on the node can read in place."""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

from pgshim._native import Memory


def empty(shape: int | Sequence[int], dtype: Any = float) -> Any:
    """Like numpy.empty, or like torch.empty for a torch dtype, but backed by a Memory."""
    given: Any = shape if isinstance(shape, Sequence) or getattr(shape, "ndim", 0) > 0 else [shape]
    lengths = [operator.index(n) for n in given]
    if any(length < 0 for length in lengths):
        raise ValueError(f"empty: shape has a negative length: {shape}")
    count = math.prod(lengths)

    torch = sys.modules.get("torch")
    if torch and isinstance(dtype, torch.dtype):
        if count == 0:  # torch.frombuffer refuses an empty buffer
            return torch.empty(lengths, dtype=dtype)
        flat = torch.frombuffer(Memory(count * dtype.itemsize), dtype=dtype)
        return flat.view(lengths).detach()  # so that autograd does not take it for a view

    import numpy

    dtype = numpy.dtype(dtype)
    if dtype.hasobject:
        raise TypeError("empty: dtype holds Python objects")
    return numpy.ndarray(lengths, dtype, buffer=Memory(count * dtype.itemsize))
