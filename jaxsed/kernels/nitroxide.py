"""A flexible nitroxide label, such as MTSL, as the cloud of places that its electron can reach."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from numpy.typing import NDArray

from jaxsed.kernels.amides import beta_carbons
from jaxsed.kernels.paramagnetic import Scalar, pre_rates
from jaxsed.kernels.reductions import reduce_together

_REACH_A = (4.5, 8.0)  # from C-beta
_SPACING_A = 1.8
_CLEARANCE_A, _SOFTNESS_A = 4.0, 0.25  # between the electron and other heavy atoms


@cache
def _lattice() -> NDArray:
    """Points about C-beta, with z along CA-CB. The side chain cannot fold straight back."""
    line = np.arange(-5, 6) * _SPACING_A
    points = np.stack(np.meshgrid(line, line, line), -1).reshape(-1, 3)
    radii = np.linalg.norm(points, axis=1)
    return points[(radii > _REACH_A[0]) & (radii < _REACH_A[1]) & (points[:, 2] > -0.3 * radii)]


def label_cloud(
    backbone: Float[Array, "*batch 3 3"],
    xyz: Float[Array, "*batch atom 3"],
    obstacles: Bool[Array, " atom"],
) -> tuple[Float[Array, "*batch point 3"], Float[Array, "*batch point"]]:
    """Places of the electron and their shares. ``backbone`` is the residue's N, CA and C."""
    n, ca, c = jnp.moveaxis(backbone, -2, 0)
    cb = beta_carbons(n, ca, c)
    side = jnp.cross(cb - ca, n - ca)
    axes = jnp.stack([jnp.cross(side, cb - ca), side, cb - ca], -2)
    axes /= jnp.linalg.norm(axes, axis=-1, keepdims=True)
    offsets = jnp.matmul(_lattice(), axes, precision="highest")
    atoms = jnp.where(obstacles[:, None], xyz - cb[..., None, :], 1e3).astype(jnp.float32)
    halves = [
        sum((atoms[..., :, None, k] - half[..., None, :, k]) ** 2 for k in range(3))
        for half in jnp.split(offsets.astype(jnp.float32), 2, -2)
    ]
    gaps = jnp.concatenate(reduce_together(jnp.minimum, np.inf, list(map(jnp.asarray, halves))), -1)
    room = (jnp.sqrt(gaps.astype(offsets.dtype) + 1e-6) - _CLEARANCE_A) / _SOFTNESS_A
    return cb[..., None, :] + offsets, jax.nn.softmax(jax.nn.log_sigmoid(room), -1)


def cloud_rates(
    nuclei: Float[Array, "*batch nucleus 3"],
    points: Float[Array, "*batch point 3"],
    shares: Float[Array, "*batch point"],
    *,
    tau_c_ns: Scalar,
    tau_t_ns: Scalar,
    larmor_mhz: Float[Array, " nucleus"] | float,
) -> Float[Array, "*batch nucleus"]:
    """Gamma2 in 1/s of protons, by the model-free equation.

    The part of the dipolar coupling that survives the label's motion relaxes with ``tau_c_ns``,
    and the rest with the shorter ``tau_t_ns``.
    """
    v = [nuclei[..., None, :, k] - points[..., :, None, k] for k in range(3)]
    inverse = 1 / (v[0] ** 2 + v[1] ** 2 + v[2] ** 2 + 1e-6)
    fifths = shares[..., None] * inverse**2 * jnp.sqrt(inverse)
    terms = [fifths * v[i] * v[j] for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))]
    total, *moments = reduce_together(jnp.add, 0, [shares[..., None] * inverse**3, *terms])
    squares = sum(m**2 for m in moments[:3]) + 2 * sum(m**2 for m in moments[3:])
    ordered = 1.5 * squares - 0.5 * sum(moments[:3]) ** 2

    def at_one_angstrom(tau_ns: Scalar) -> Array:
        return pre_rates(jnp.eye(3)[:1], jnp.zeros(3), tau_c_ns=tau_ns, larmor_mhz=larmor_mhz)

    return ordered * at_one_angstrom(tau_c_ns) + (total - ordered) * at_one_angstrom(tau_t_ns)
