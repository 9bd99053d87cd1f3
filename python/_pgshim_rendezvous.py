"""Lets torch.distributed start under mpiexec, which sets none of the variables that env:// reads.

PyTorch asks for them before it looks for a backend, so `import torch` itself calls install(),
through an entry point. This module lies outside the package, so that other programs load no more.
"""

import functools
import os
import sys
import urllib.parse
from collections.abc import Callable, Iterator
from typing import Any


@functools.cache
def install() -> None:
    """An exception here would fail `import torch`, which may have no torch.distributed."""
    handlers = getattr(sys.modules.get("torch.distributed.rendezvous"), "_rendezvous_handlers", {})
    if "env" in handlers:
        handlers["env"] = functools.partial(_rendezvous, handlers["env"])


def _rendezvous(from_variables: Callable[..., Iterator[Any]], url: str, **options: Any) -> Any:
    """env://, where MPI supplies whatever the variables and the arguments leave open."""
    query = dict(urllib.parse.parse_qsl(urllib.parse.urlparse(url).query))
    rank = query.get("rank", os.environ.get("RANK"))
    size = query.get("world_size", os.environ.get("WORLD_SIZE"))
    if not (rank and size and os.environ.get("MASTER_ADDR") and os.environ.get("MASTER_PORT")):
        from pgshim import _launch
        from pgshim._torch import startup

        if _launch.has_launcher():
            return iter([startup.meet(rank, size, options.get("timeout"))])
    return from_variables(url, **options)
