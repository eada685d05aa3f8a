"""Reductions over atoms that never store the array they reduce."""

from collections.abc import Callable, Sequence

import jax
import numpy as np
from jaxtyping import Array


def reduce_together(
    combine: Callable[[Array, Array], Array], identity: float, arrays: Sequence[Array]
) -> tuple[Array, ...]:
    """Reduce two or more arrays of one shape along their second last axis, in one pass.

    On a CPU, XLA fuses such a reduction with what computes its operands, and not a single one.
    """
    return jax.lax.reduce(
        tuple(arrays),
        tuple(np.array(identity, array.dtype) for array in arrays),
        lambda a, b: tuple(map(combine, a, b)),
        (arrays[0].ndim - 2,),
    )
