"""Events for PyTorch's profiler, named like Gloo's."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch.autograd import profiler

Method = TypeVar("Method", bound=Callable[..., Any])


def profiled(name: str) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def recorded(*arguments: Any, **keywords: Any) -> Any:
            if not profiler._is_profiler_enabled:
                return method(*arguments, **keywords)
            with profiler.record_function(f"pgshim:{name}"):
                return method(*arguments, **keywords)

        return cast(Method, recorded)

    return decorate
