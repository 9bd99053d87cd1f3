"""Registers the backend and the op with PyTorch, without ever importing torch itself."""

import functools
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import _pgshim_rendezvous

BACKEND = "pgshim"
_MODULE = "torch"


def register_when_imported() -> None:
    if sys.modules.get(_MODULE):
        register()
    else:
        sys.meta_path.insert(0, _Finder())


@functools.cache
def register() -> None:
    """Also PyTorch's entry point for the backend, whose modules load on first use."""
    distributed = importlib.import_module("torch.distributed")
    if not distributed.is_available():
        return
    importlib.import_module("pgshim._torch.ops")
    # ShardedTensor prefers any listed device to the CPU. Counting, unlike asking, starts no CUDA.
    devices = ["cpu", "cuda"] if importlib.import_module("torch.cuda").device_count() else ["cpu"]
    distributed.Backend.register_backend(BACKEND, _create_group, extended_api=True, devices=devices)
    _pgshim_rendezvous.install()


def _create_group(options: Any, backend_options: object) -> object:
    from pgshim._torch import backend

    return backend.create(options)


class _Finder:
    """Lets the other finders locate torch, and puts _Loader before their loader."""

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
        register()
