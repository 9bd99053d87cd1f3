"""torch.ops.pgshim.all_reduce_. Its kernel for the CPU is native/torch_op.c."""

import contextlib
from typing import Any

import torch
import torch.distributed as dist
import torch.fx
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from pgshim import _native

_ARGUMENTS = '(Tensor(a!) self, str group_name="")'
_library = torch.library.Library("pgshim", "DEF")

# The groups that the kernel calls by itself, under PyTorch's names; "" is the default group.
known_groups: dict[str, _native.Group] = {}


def _through_distributed(tensor: Tensor, group_name: str = "") -> Tensor:
    """For a group's first call, other backends and tensors that are not contiguous on the CPU."""
    group = dist.distributed_c10d._resolve_process_group(group_name) if group_name else None
    dist.all_reduce(tensor, group=group)
    if tensor.is_cpu:
        backend = (group or dist.group.WORLD)._get_backend(tensor.device)
        if isinstance(native := getattr(backend, "_group", None), _native.Group):
            known_groups[group_name] = native
    return tensor


def _general_path(capsule: object, group_name: str) -> None:
    _through_distributed(from_dlpack(capsule), group_name)


def _define(name: str, *, returns_self: bool) -> None:
    def on_device(tensor: Tensor, group_name: str = "") -> Tensor | None:
        if not tensor.is_meta:
            _through_distributed(tensor, group_name)
        return tensor if returns_self else None

    _library.define(f"{name}{_ARGUMENTS} -> {'Tensor(a!)' if returns_self else '()'}")
    try:
        _native.register_all_reduce(name, known_groups, _general_path)
    except ImportError:  # a PyTorch that is too old, whose `import torch` must not fail for it
        _library.impl(name, on_device, "CPU")
    for key in "SparseCPU", "CUDA", "Meta":
        _library.impl(name, on_device, key)
    # As with dist.all_reduce, autograd does not see the write.
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    # The other ranks need this one's input, even if it makes no use of the sum.
    torch.fx.node.has_side_effect(getattr(torch.ops.pgshim, name).default)


def _traced(tensor: Tensor, group_name: str = "") -> Tensor:
    torch.ops.pgshim._all_reduce_(tensor, group_name)
    return tensor


def _call_without_python(op: Any) -> None:
    """PyTorch's own __call__ only looks for script objects, which this op does not take, and then
    calls the dispatcher through `_op`. native/torch_shortcut.c takes its place."""
    observers = (
        torch._C._is_torch_function_mode_enabled,
        torch._C._len_torch_dispatch_stack,
        torch._C._is_tracing,
        torch._C._autograd._profiler_enabled,
    )
    shortcut = _native.all_reduce_shortcut(op._op, observers)
    op.__class__ = type(type(op).__name__, (type(op),), {"__call__": staticmethod(shortcut)})


_native.set_tensor_type(Tensor)
_define("all_reduce_", returns_self=True)
# torch.compile takes an op that writes to its argument only if the op does not also return it.
_define("_all_reduce_", returns_self=False)
_op = torch.ops.pgshim.all_reduce_
_op.default.py_impl(torch._C.DispatchKey.CompositeImplicitAutograd)(_traced)
with contextlib.suppress(AttributeError):  # a later PyTorch may have other private names
    _call_without_python(_op)
