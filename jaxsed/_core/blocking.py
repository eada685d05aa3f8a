"""Blocks and padding, which bound memory and let data sets share compiled programs."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def bucket(size: int, smallest: int) -> int:
    """The first of smallest x (1, 1.5, 2, 3, 4, 6, ...) that holds ``size``."""
    while smallest < size:
        if smallest * 3 // 2 >= size:
            return smallest * 3 // 2
        smallest *= 2
    return smallest


def map_in_blocks(function: Callable[[_In], _Out], items: _In) -> _Out:
    """Apply a batched function along the leading axis, in blocks that fit a CPU's cache."""
    count = len(jax.tree.leaves(items)[0])
    blocks = -(-count // (32 if jax.default_backend() == "cpu" else 2048))
    if blocks <= 1:
        return function(items)
    size = -(-count // blocks)
    padded = jax.tree.map(lambda x: jnp.resize(x, (blocks, size, *x.shape[1:])), items)
    results = jax.lax.map(function, padded)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], results)
