"""Public names that load their module, and with it JAX, on first use."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


@cache
def _deferred(module: str) -> dict[str, tuple[str, str]]:
    """Where each name under the module's ``if TYPE_CHECKING:`` is from, and its name there."""
    import ast

    loader: Any = sys.modules[module].__loader__
    return {
        alias.asname or alias.name: (line.module, alias.name)
        for block in ast.parse(loader.get_source(module)).body
        if isinstance(block, ast.If) and ast.unparse(block.test) == "TYPE_CHECKING"
        for line in block.body
        if isinstance(line, ast.ImportFrom) and line.module
        for alias in line.names
    }


def attributes(module: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A ``__getattr__`` and ``__dir__`` that make the imports a type checker sees, when needed."""

    def find(name: str) -> Any:
        if name not in sys.modules[module].__all__:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        source, original = _deferred(module)[name]
        if source == module:
            return import_module(f"{module}.{original}")
        return getattr(import_module(source), original)

    return find, lambda: sys.modules[module].__all__
