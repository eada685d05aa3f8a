"""Keeping XLA's CPU backend from fusing what it then cannot vectorise."""

from typing import TypeVar

import jax
import jax.numpy as jnp

_Tree = TypeVar("_Tree")


def finished(arrays: _Tree) -> _Tree:
    """The same arrays, written to memory before anything uses them.

    Fused with their neighbours, gathers, transposes and concatenations cost a CPU ten times as
    much. The backend drops `optimization_barrier` before it fuses, but never fuses across a
    branch, so this takes one that no number but NaN turns away from. Accelerators skip it.
    """

    def branch(tree: _Tree) -> _Tree:
        probe = next(leaf for leaf in jax.tree.leaves(tree)).ravel()[0]
        return jax.lax.cond(
            probe == probe, lambda t: t, lambda t: jax.tree.map(jnp.negative, t), tree
        )

    return jax.lax.platform_dependent(arrays, cpu=branch, default=lambda tree: tree)
