"""Chemical equilibrium of A + B <=> AB and of 2 A <=> A2.

The number of components tells the reactions apart. Two components make the species A, B and AB,
with K_D = [A][B]/[AB]. One, counted in monomers, makes A and A2, with K_D = [A]^2/[A2].
"""

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed._core.precision import as_float64


def stoichiometry(components: int) -> NDArray:
    """[component, species]: how many of each component a species holds. The complex is last."""
    if components not in (1, 2):
        raise ValueError(f"a reaction has one or two components, not {components}")
    return np.array([[1.0, 2.0]] if components == 1 else [[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])


def associate(totals: Float[Array, "component ..."], affinity: ArrayLike) -> Array:
    """[species, ...] at the association constant 1/K_D, which may be 0.

    No difference of large numbers is taken, so a scarce species keeps its relative precision.
    """
    if len(totals) == 1:
        monomer = 2 * totals[0] / (1 + jnp.sqrt(1 + 8 * affinity * totals[0]))
        return jnp.stack([monomer, affinity * monomer**2])
    a, b = totals[0] * affinity, totals[1] * affinity
    root = jnp.sqrt(1 + 2 * (a + b) + (a - b) ** 2)

    def free_share(own: Array, other: Array) -> Array:
        surplus = own - other - 1
        spare = surplus > 0
        return jnp.where(spare, surplus + root, 2) / jnp.where(spare, 2 * own, root - surplus)

    bound = 2 * a * totals[1] / (1 + a + b + root)
    return jnp.stack([totals[0] * free_share(a, b), totals[1] * free_share(b, a), bound])


def equilibrium_um(loading_um: ArrayLike, *, kd_um: ArrayLike) -> Float[Array, "species ..."]:
    """Concentration of each species, from the total of each component along the first axis."""
    totals = jnp.atleast_1d(as_float64(loading_um))
    stoichiometry(len(totals))
    return associate(totals, 1 / as_float64(kd_um))


def species_vectors(loading_um: object, **values: object) -> list[Array]:
    """The loading of each component, then each of ``values``, which have an entry per species."""
    loading = jnp.atleast_1d(as_float64(loading_um))
    if loading.ndim != 1:
        raise ValueError("loading_um must have one entry per component; use jax.vmap")
    count = stoichiometry(len(loading)).shape[1]
    arrays = [as_float64(value) for value in values.values()]
    for name, array in zip(values, arrays, strict=True):
        if array.shape != (count,):
            raise ValueError(f"{name} must have {count} entries, not the shape {array.shape}")
    return [loading, *arrays]
