"""Pseudocontact shifts (PCS) and paramagnetic relaxation enhancement (PRE).

Distances are in angstroms, and susceptibility tensors in 1e-32 m^3.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsed.kernels.rdc import tensor_basis, tensor_components

_NITROXIDE_A6_S2 = 1.23e16  # for a proton and an electron spin of 1/2
_STEPS = 60

type Scalar = Float[Array, ""] | float


class MetalFit(NamedTuple):
    metal: Float[Array, "3"]
    chi2: Float[Array, ""]
    #: J'J of the weighted residuals in the position, with the tensor fitted at each position
    curvature: Float[Array, "3 3"]
    #: by how much a further Gauss-Newton step would lower chi2
    gain: Float[Array, ""]


def pcs_basis(
    nuclei: Float[Array, "*batch nucleus 3"], metal: Float[Array, "*batch 3"]
) -> Float[Array, "*batch nucleus 5"]:
    """The shift in ppm for a unit of each component of the tensor."""
    vectors = nuclei - metal[..., None, :]
    squares = jnp.sum(vectors**2, -1, keepdims=True)
    return 1e4 / (4 * jnp.pi) * tensor_basis(vectors) / (squares * jnp.sqrt(squares))


def pseudocontact_shifts(
    nuclei: Float[Array, "*batch nucleus 3"],
    metal: Float[Array, "*batch 3"],
    tensor: Float[Array, "*batch 3 3"],
) -> Float[Array, "*batch nucleus"]:
    """1e4 r'Xr / (4 pi |r|^5), in ppm."""
    return jnp.sum(pcs_basis(nuclei, metal) * tensor_components(tensor)[..., None, :], -1)


def pcs_residuals(
    metal: Float[Array, "3"],
    nuclei: Float[Array, "nucleus 3"],
    shifts_ppm: Float[Array, " nucleus"],
    weights: Float[Array, " nucleus"],
) -> Float[Array, " nucleus"]:
    """The weighted residuals of the best tensor at one position of the metal."""

    def project(left: Array, k: Array) -> tuple[Array, None]:
        column = left[k] / jnp.linalg.norm(left[k])
        rest = left - jnp.sum(left * column, -1, keepdims=True) * column
        return jnp.where(jnp.arange(6)[:, None] > k, rest, left), None

    # Modified Gram-Schmidt: a nucleus next to the metal would ruin the normal equations.
    columns = jnp.vstack([pcs_basis(nuclei, metal).T, shifts_ppm]) * weights
    return jax.lax.scan(project, columns, jnp.arange(5))[0][5]


def fit_metal(
    start: Float[Array, "3"],
    nuclei: Float[Array, "nucleus 3"],
    shifts_ppm: Float[Array, " nucleus"],
    weights: Float[Array, " nucleus"],
) -> MetalFit:
    """The nearest best position of the metal, by Levenberg-Marquardt with the tensor eliminated.

    The position's gradient in the data comes from its optimality condition.
    """

    def residuals(metal: Array) -> Array:
        return pcs_residuals(metal, nuclei, shifts_ppm, weights)

    def linearise(metal: Array) -> tuple[Array, Array, Array]:
        jacobian, left = jax.jacfwd(lambda m: (residuals(m),) * 2, has_aux=True)(metal)
        curvature = jnp.matmul(jacobian.T, jacobian, precision="highest")
        return jnp.sum(left**2), jnp.sum(jacobian * left[:, None], 0), curvature

    def search(_: object, first: Array) -> Array:
        def step(state: tuple, _: None) -> tuple[tuple, None]:
            trial, best, damping = state
            found = (trial, *linearise(trial))
            better = found[1] < best[1]
            best = jax.tree.map(lambda new, old: jnp.where(better, new, old), found, best)
            damping = jnp.where(better, damping / 4, damping * 8)
            metal, _, slope, curvature = best
            damped = curvature + damping * jnp.trace(curvature) * jnp.eye(3)
            return (metal - jnp.linalg.solve(damped, slope), best, damping), None

        nothing = (first, jnp.array(jnp.inf), jnp.zeros(3), jnp.eye(3))
        return jax.lax.scan(step, (first, nothing, jnp.array(0.1)), length=_STEPS)[0][1][0]

    metal = jax.lax.custom_root(
        jax.grad(lambda metal: jnp.sum(residuals(metal) ** 2)),
        start,
        search,
        lambda linear, y: jnp.linalg.solve(jax.jacfwd(linear)(y), y),
    )
    chi2, slope, curvature = linearise(metal)
    return MetalFit(metal, chi2, curvature, jnp.sum(slope * jnp.linalg.solve(curvature, slope)))


def pre_rates(
    nuclei: Float[Array, "*batch nucleus 3"],
    label: Float[Array, "*batch 3"],
    *,
    tau_c_ns: Scalar,
    larmor_mhz: Float[Array, "*#nucleus"] | float,
) -> Float[Array, "*batch nucleus"]:
    """Gamma2 in 1/s of protons near a nitroxide, by the Solomon-Bloembergen equation."""
    tau = 1e-9 * tau_c_ns
    density = 4 * tau + 3 * tau / (1 + (2e6 * jnp.pi * larmor_mhz * tau) ** 2)
    return _NITROXIDE_A6_S2 * density / jnp.sum((nuclei - label[..., None, :]) ** 2, -1) ** 3


def intensity_ratios(
    gamma2_per_s: Float[Array, "*batch"], *, r2_per_s: Scalar, delay_ms: Scalar
) -> Float[Array, "*batch"]:
    """Peak height with the label over that without. Average the rates first, never the ratios."""
    return r2_per_s * jnp.exp(-1e-3 * delay_ms * gamma2_per_s) / (r2_per_s + gamma2_per_s)
