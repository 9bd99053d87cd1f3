"""Events for PyTorch's profiler, named like Gloo's and with the shapes of the inputs."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch.autograd import profiler
from torch.utils._pytree import tree_leaves

Method = TypeVar("Method", bound=Callable[..., Any])


def profiled(name: str, inputs: str = "") -> Callable[[Method], Method]:
    """`inputs` names the parameter that holds them, bare or in lists."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)

        @functools.wraps(method)
        def recorded(*arguments: Any, **keywords: Any) -> Any:
            if not profiler._is_profiler_enabled:
                return method(*arguments, **keywords)
            tensors = tree_leaves(signature.bind(*arguments, **keywords).arguments.get(inputs, []))
            event = torch.autograd._record_function_with_args_enter(f"pgshim:{name}", *tensors)
            try:
                return method(*arguments, **keywords)
            finally:
                torch.autograd._record_function_with_args_exit(event)

        return cast(Method, recorded)

    return decorate
