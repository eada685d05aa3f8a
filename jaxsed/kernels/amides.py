"""Atoms that the backbone fixes, and the perturbation of amide chemical shifts."""

import jax.numpy as jnp
from jaxtyping import Array, Float

type Points = Float[Array, "*batch 3"]


def _unit(vectors: Points) -> Points:
    """Zero stays zero, with a finite gradient."""
    squares = jnp.sum(vectors**2, -1, keepdims=True)
    return vectors / jnp.sqrt(jnp.where(squares > 0, squares, 1))


def amide_hydrogens(previous_c: Points, n: Points, ca: Points, length_a: float = 1.02) -> Points:
    """In the plane of the three atoms, at equal angles to both bonds of the nitrogen.

    If all three are the same point, that point is returned.
    """
    return n + length_a * _unit(_unit(n - previous_c) + _unit(n - ca))


def beta_carbons(n: Points, ca: Points, c: Points) -> Points:
    """Where an L-amino acid has its C-beta: tetrahedral, and 1.53 A from C-alpha."""
    to_n, to_c = _unit(n - ca), _unit(c - ca)
    tilt = jnp.deg2rad(52.0)  # out of the N-CA-C plane
    along = -jnp.cos(tilt) * _unit(to_n + to_c) + jnp.sin(tilt) * _unit(jnp.cross(to_n, to_c))
    return ca + 1.53 * along


def shift_perturbation(
    delta_h_ppm: Float[Array, "*batch"],
    delta_n_ppm: Float[Array, "*batch"],
    nitrogen_weight: float = 0.2,
) -> Float[Array, "*batch"]:
    """sqrt(dH^2 + (dN / 5)^2), in ppm. Its gradient at 0 is 0."""
    squared = delta_h_ppm**2 + (nitrogen_weight * delta_n_ppm) ** 2
    return jnp.where(squared == 0, 0.0, jnp.sqrt(jnp.where(squared == 0, 1.0, squared)))
