"""Recover what a macromolecular sample is made of, on CPU or GPU.

Importing this package turns on JAX's 64-bit floats. It does not import JAX itself, and the
subpackages load on first use.
"""

import os
import sys
from typing import TYPE_CHECKING

from jaxsed._core import lazy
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
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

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

if "jax" in sys.modules:
    sys.modules["jax"].config.update("jax_enable_x64", True)
else:
    os.environ["JAX_ENABLE_X64"] = "1"
