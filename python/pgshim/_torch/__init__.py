"""Registers the backend with torch.distributed, without ever importing torch itself."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

BACKEND = "pgshim"
_MODULE = "torch.distributed"


def register_when_imported() -> None:
    if module := sys.modules.get(_MODULE):
        _register(module)
    else:
        sys.meta_path.insert(0, _Finder())


def _register(distributed: ModuleType) -> None:
    """This may run in the middle of `import torch`, so the backend's modules load on first use."""
    if not distributed.is_available():
        return
    distributed.Backend.register_backend(
        BACKEND, _create_group, extended_api=True, devices=["cpu", "cuda"]
    )
    # PyTorch looks for RANK and MASTER_ADDR before it asks any backend, and mpiexec sets neither.
    handlers = sys.modules[f"{_MODULE}.rendezvous"]._rendezvous_handlers
    from_variables = handlers["env"]

    def rendezvous(url: str, **options: Any) -> Any:
        from pgshim._torch import startup

        return startup.rendezvous(from_variables, url, **options)

    handlers["env"] = rendezvous


def _create_group(options: Any, backend_options: object) -> object:
    from pgshim._torch import backend, startup

    return backend.ProcessGroup(startup.join(options))


class _Finder:
    """Lets the other finders locate torch.distributed, and puts _Loader before their loader."""

    _searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _MODULE or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)
