"""Blocks and padding, which bound memory and let data sets share compiled programs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.shrinking import shrunk


def on_cpu() -> bool:
    chosen = jax.default_device.value
    return getattr(chosen, "platform", chosen or jax.default_backend()) == "cpu"


@contextmanager
def on_host() -> Iterator[None]:
    """For long chains of small steps, which the CPU ends before a GPU has launched them."""
    try:
        host = None if on_cpu() else jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS leaves the CPU out
        host = None
    with jax.default_device(host) if host else nullcontext():
        yield


def device_name() -> str:
    """The model of the accelerator in use, or cpu."""
    return jax.devices()[0].device_kind


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (XLA's LAPACK, which must be loaded to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Our matrices are small, and BLAS threads that wait for more would spin on XLA's cores."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def block_size() -> int:
    """Items per call, where a workflow feeds one compiled program piece by piece."""
    return shrunk(16 if on_cpu() else 128)


def solver_size(count: int) -> int:
    """Small systems cost little to solve and much to compile, so they share very few sizes."""
    return whole_blocks(count, 128 if count <= 512 else 16)


def whole_blocks(count: int, size: int | None = None) -> int:
    """Rounded up to a multiple of ``size``, or else of `block_size`."""
    size = size or block_size()
    return -(-count // size) * size


def in_blocks(array: NDArray, size: int | None = None) -> NDArray:
    """Cut the leading axis into blocks, filling the last with copies of the last entry."""
    padded = pad(array, whole_blocks(len(array), size), repeat=True)
    return padded.reshape(-1, size or block_size(), *array.shape[1:])


def pad(array: NDArray, size: int, *, repeat: bool = False) -> NDArray:
    """Lengthen the leading axis with zeros, or by repeating the last entry."""
    array = np.asarray(array)
    padded = np.empty_like(
        array, shape=(size, *array.shape[1:])
    )  # `np.pad` is slow on small arrays
    padded[: len(array)] = array
    padded[len(array) :] = array[-1:] if repeat else np.zeros((), array.dtype)
    return padded


def bucket(size: int, smallest: int) -> int:
    """The first of smallest x (1, 1.5, 2, 3, 4, 6, ...) that holds ``size``."""
    while smallest < size:
        if smallest * 3 // 2 >= size:
            return smallest * 3 // 2
        smallest *= 2
    return smallest


def fine_bucket(size: int, large: int) -> int:
    """As `bucket`, but in steps of a sixteenth from ``large`` on, where padding is costly."""
    return bucket(size, 16) if size < large else whole_blocks(size, 2 ** (size.bit_length() - 5))


def map_in_blocks[In, Out](function: Callable[[In], Out], items: In) -> Out:
    """Apply a batched function along the leading axis, in blocks that fit a CPU's cache."""
    count = len(jax.tree.leaves(items)[0])
    blocks = -(-count // shrunk(20 if on_cpu() else 512))
    if blocks <= 1:
        return function(items)
    size = -(-count // blocks)
    padded = jax.tree.map(lambda x: jnp.resize(x, (blocks, size, *x.shape[1:])), items)
    results = jax.lax.map(function, padded)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], results)


def map_items(function: Callable[[Any], Any], items: Any, at_once: int | None = None) -> Any:
    """Along the leading axis: in turn on a CPU, and elsewhere all or so many ``at_once``."""
    if on_cpu():
        return jax.lax.map(function, items)
    return jax.lax.map(function, items, batch_size=shrunk(at_once) if at_once else 0)


def map_conformers(
    function: Callable[..., jax.Array], xyz: jax.Array, *more: jax.Array
) -> jax.Array:
    """Apply a function of one [atom, 3] array along any leading axes: in turn, on a CPU."""
    lead = xyz.shape[:-2]
    items = [array.reshape(-1, *array.shape[len(lead) :]) for array in (xyz, *more)]
    results = map_items(lambda own: function(*own), items, 32)
    return results.reshape(*lead, *results.shape[1:])
