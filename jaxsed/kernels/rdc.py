"""Residual dipolar couplings, and the linear fit of a traceless symmetric tensor.

A tensor's five components are in PALES's order: zz, xx - yy, xy, xz, yz.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float


class TensorFit(NamedTuple):
    components: Float[Array, "5"]
    predicted: Float[Array, " row"]
    #: |residual| / |measured| over the rows that have weight; the R factor is q / sqrt(2)
    q: Float[Array, ""]
    #: of the weighted basis, largest first
    singular_values: Float[Array, "5"]
    #: of the components, if the weights are reciprocal errors
    covariance: Float[Array, "5 5"]


def tensor_matrix(components: Float[Array, "*batch 5"]) -> Float[Array, "*batch 3 3"]:
    zz, split, xy, xz, yz = jnp.moveaxis(components, -1, 0)
    entries = [(split - zz) / 2, xy, xz, xy, -(split + zz) / 2, yz, xz, yz, zz]
    return jnp.stack(entries, -1).reshape(*zz.shape, 3, 3)


def tensor_components(tensor: Float[Array, "*batch 3 3"]) -> Float[Array, "*batch 5"]:
    t = tensor
    split = t[..., 0, 0] - t[..., 1, 1]
    return jnp.stack([t[..., 2, 2], split, t[..., 0, 1], t[..., 0, 2], t[..., 1, 2]], -1)


def tensor_basis(vectors: Float[Array, "*batch 3"]) -> Float[Array, "*batch 5"]:
    """The factors of a tensor's components in u'Su, where u is the direction of each vector."""
    x, y, z = jnp.moveaxis(vectors, -1, 0)
    terms = [z * z - (x * x + y * y) / 2, (x * x - y * y) / 2, 2 * x * y, 2 * x * z, 2 * y * z]
    return jnp.stack(terms, -1) / (x * x + y * y + z * z)[..., None]


def dipolar_couplings(
    bonds: Float[Array, "*batch bond 3"], tensor_hz: Float[Array, "*batch 3 3"]
) -> Float[Array, "*batch bond"]:
    """D = u'Su in Hz. Only the direction of each bond counts."""
    return jnp.sum(tensor_basis(bonds) * tensor_components(tensor_hz)[..., None, :], -1)


def fit_tensor(
    basis: Float[Array, "row 5"], values: Float[Array, " row"], weights: Float[Array, " row"]
) -> TensorFit:
    """Weighted least squares by SVD. Rows of weight 0 are padding."""
    weighted = basis * weights[:, None]
    inverse = jnp.linalg.pinv(weighted)  # whose gradient survives equal singular values
    components = jnp.sum(inverse * (values * weights), -1)
    predicted = jnp.sum(basis * components, -1)
    used = weights > 0
    q = jnp.linalg.norm(used * (predicted - values)) / jnp.linalg.norm(used * values)
    covariance = jnp.matmul(inverse, inverse.T, precision="highest")
    singular = jnp.linalg.svd(weighted, compute_uv=False)
    return TensorFit(components, predicted, q, singular, covariance)
