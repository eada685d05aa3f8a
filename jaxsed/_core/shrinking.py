"""Work that runs out of device memory is tried again in smaller blocks."""

import dataclasses
import functools
import gc
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from jaxsed._core.errors import InputError

_MOST_HALVINGS = 4
#: None outside an analysis. Each thread has its own, so one job cannot upset another's blocks.
_halvings: ContextVar[int | None] = ContextVar("halvings", default=None)


def shrunk(size: int) -> int:
    """A block of this usual size, halved for each time that the analysis ran out of memory."""
    return max(size >> (_halvings.get() or 0), 1)


def out_of_memory(error: BaseException) -> bool:
    """XLA has no class for this. The last of these signs comes from CUDA's own libraries."""
    signs = "resource_exhausted", "out of memory", "alloc_failed"
    return isinstance(error, RuntimeError | ValueError) and (
        not isinstance(error, InputError) and any(sign in str(error).lower() for sign in signs)
    )


def _forget() -> None:
    """Traced programs have their block sizes built in, and dead frames hold arrays."""
    sys.modules["jax"].clear_caches()
    gc.collect()


def _noted(result: Any, halvings: int) -> Any:
    if not halvings or not dataclasses.is_dataclass(result) or not hasattr(result, "converged"):
        return result
    made: Any = result
    note = f"The device ran out of memory, so blocks were made {2**halvings} times smaller."
    return dataclasses.replace(made, warnings=[*made.warnings, note])


def shrinking[**P, Out](analysis: Callable[P, Out]) -> Callable[P, Out]:
    """Start an analysis again, with blocks of half the size, whenever device memory runs out."""

    @functools.wraps(analysis)
    def persist(*arguments: P.args, **options: P.kwargs) -> Out:
        if _halvings.get() is not None:
            return analysis(*arguments, **options)
        cause = ""
        for halvings in range(_MOST_HALVINGS + 1):
            token = _halvings.set(halvings)
            try:
                return _noted(analysis(*arguments, **options), halvings)
            except Exception as error:
                if not out_of_memory(error):
                    raise
                cause = str(error).partition("\n")[0]
            finally:
                _halvings.reset(token)
            _forget()
        raise InputError(
            f"The device ran out of memory, even in blocks {2**_MOST_HALVINGS} times smaller "
            f"({cause}). Use less of the data, stop other programs on it, or give --device cpu."
        )

    return persist
