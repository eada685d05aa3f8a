"""Recover what a macromolecular sample is made of, on CPU or GPU.

Importing this package turns on JAX's 64-bit floats. It does not import JAX itself, and the
subpackages load on first use.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from jaxsed._core.errors import InputError

if TYPE_CHECKING:
    from jaxsed import (
        assays,
        batch,
        cryoem,
        crystal,
        csp,
        ensemble,
        io,
        kernels,
        manifold,
        pcs,
        pre,
        rdc,
        report,
        saxs,
        se,
        settings,
        solvers,
        sv,
        xfel,
    )
    from jaxsed._core.devices import use_device
    from jaxsed.batch.hardware import doctor
    from jaxsed.io.checkpoints import checkpoints
    from jaxsed.stored import info, load, save

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "assays",
    "batch",
    "checkpoints",
    "cryoem",
    "crystal",
    "csp",
    "doctor",
    "ensemble",
    "info",
    "io",
    "kernels",
    "load",
    "manifold",
    "pcs",
    "pre",
    "rdc",
    "report",
    "save",
    "saxs",
    "se",
    "settings",
    "solvers",
    "sv",
    "use_device",
    "xfel",
]
_FUNCTIONS: dict[str, str] = dict.fromkeys(("info", "load", "save"), "stored")
_FUNCTIONS |= {"doctor": "batch.hardware", "use_device": "_core.devices"}
_FUNCTIONS |= {"checkpoints": "io.checkpoints"}

if "jax" in sys.modules:
    sys.modules["jax"].config.update("jax_enable_x64", True)
else:
    os.environ["JAX_ENABLE_X64"] = "1"


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(f"jaxsed.{_FUNCTIONS[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"jaxsed.{name}")
    raise AttributeError(f"module 'jaxsed' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
