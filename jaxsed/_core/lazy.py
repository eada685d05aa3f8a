"""Public names that load their module, and with it JAX, on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def attributes(package: str, **modules: str) -> Callable[[str], Any]:
    """A module's ``__getattr__``. Each keyword gives a name's module, relative to jaxsed."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"jaxsed.{modules[name]}"), name)

    return find
