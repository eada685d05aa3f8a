"""The rigid part of a pool that carries a metal, and the shifts as it moves."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed._core.sharding import spread
from jaxsed.ensemble.nmr import metal
from jaxsed.ensemble.nmr.sites import Lookup, Residue
from jaxsed.ensemble.nmr.streaming import stream
from jaxsed.io.atoms import Pool
from jaxsed.kernels.paramagnetic import pseudocontact_shifts
from jaxsed.settings.nmr import PcsPool

_SAMPLE = 64  # conformers, from which the rigid parts and their mean structure are found
_RIGID_A = 1.0  # the mean standard deviation of distances within a rigid part
_POOR_Q = 0.4
_LOST_A = 10.0  # with the metal this uncertain, the shifts of other domains are unknown


def _onto(points: Array, frame: Array, target: Array) -> Array:
    """Move each conformer's ``points`` as its ``frame`` moves onto ``target``."""
    centre, goal = frame.mean(-2, keepdims=True), target.mean(0)
    products = jnp.einsum("cai,aj->cij", frame - centre, target - goal, precision="highest")
    u, _, vt = jnp.linalg.svd(products)
    u = u.at[..., 2].multiply(jnp.sign(jnp.linalg.det(products))[:, None])
    return jnp.einsum("cni,cik,ckj->cnj", points - centre, u, vt, precision="highest") + goal


@jax.jit
def _mean_structure(points: Array, frame: Array) -> tuple[Array, Array]:
    moved = _onto(jnp.concatenate([points, frame], 1), frame, frame[0])
    return moved.mean(0), jnp.sqrt(moved[:, points.shape[1] :].var(0).sum(-1).mean())


@jax.jit
def _shifts(nuclei: Array, frame: Array, target: Array, centre: Array, tensor: Array) -> Array:
    return pseudocontact_shifts(_onto(nuclei, frame.astype(float), target), centre, tensor)


def _rigid_parts(xyz: NDArray) -> NDArray:
    """A label for each point of [conformer, point, 3]."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    first: Any = pdist(xyz[0])
    total, squares = np.zeros_like(first), np.zeros_like(first)
    for conformer in xyz:
        change = pdist(conformer) - first
        total, squares = total + change / len(xyz), squares + change**2 / len(xyz)
    spread = np.sqrt(np.maximum(squares - total**2, 0))
    return fcluster(linkage(spread, "average"), _RIGID_A, "distance")


def _domain(
    lookup: Lookup, sample: NDArray, shifts: metal.Shifts, settings: PcsPool
) -> dict[Residue, int]:
    """Its residues, each with its C-alpha or C1' atom."""
    traced = {
        key: atom
        for key, names in lookup.residues.items()
        if (atom := names.get("CA", names.get("C1'"))) is not None
        and lookup.atoms.element[atom] == "C"
    }
    if settings.domain:
        chain, (low, high) = settings.domain.chain, settings.domain.residues or (-np.inf, np.inf)
        traced = {k: a for k, a in traced.items() if chain in ("", k[0]) and low <= k[1] <= high}
        if not chain and len({key[0] for key in traced}) > 1:
            raise InputError("--pcs-domain: several chains have those residues. Give CHAIN:LO:HI.")
    if len(traced) < 4:
        raise InputError(
            f"--pcs-domain: that leaves {len(traced)} residues, where the metal needs 4 to carry "
            f"it. {lookup.label} has {lookup.extent()}."
        )
    if settings.domain:
        return traced
    parts = dict(zip(traced, _rigid_parts(sample[:, list(traced.values())]), strict=True))
    of_rows = np.array([parts.get(row.sites[0][:3], 0) for row in shifts.matched.rows])
    sizes = {
        part: np.sum(shifts.values[of_rows == part] ** 2)
        for part in set(parts.values())
        if np.sum(of_rows == part) >= metal.FEWEST and list(parts.values()).count(part) >= 4
    }
    if not sizes:
        raise InputError(
            f"No rigid part of {lookup.label} has {metal.FEWEST} shifts in {shifts.data.path}. "
            "Name the metal's part with --pcs-domain, and its shifts with --pcs-reference."
        )
    best = max(sizes, key=sizes.__getitem__)
    return {key: atom for key, atom in traced.items() if parts[key] == best}


def _spans(residues: list[Residue]) -> str:
    spans: list[list[Any]] = []
    for chain, number, _ in residues:
        if spans and spans[-1][0] == chain and 0 <= number - spans[-1][2] <= 1:
            spans[-1][2] = number
        else:
            spans.append([chain, number, number])
    return ", ".join(f"{chain}:{low}:{high}".removeprefix(":") for chain, low, high in spans)


def carried_shifts(
    pool: Pool,
    lookup: Lookup,
    shifts: metal.Shifts,
    reference: metal.Shifts,
    settings: PcsPool,
    progress: Progress,
) -> tuple[NDArray, dict[str, Any], list[str]]:
    """[row, conformer] of ``shifts``, with the tensor and metal fitted to ``reference``.

    The fit uses the carrier's mean structure, in the frame of the first conformer.
    """
    chosen = np.unique(np.linspace(0, len(pool) - 1, _SAMPLE).astype(int))
    sample = np.asarray(pool.take(chosen), float)
    domain = _domain(lookup, sample, reference, settings)
    frame, name = list(domain.values()), _spans(list(domain))
    inside = np.array([row.sites[0][:3] in domain for row in reference.matched.rows])
    points = reference.nuclei.positions(sample)[:, inside]
    mean, motion = map(np.asarray, _mean_structure(points, sample[:, frame]))
    nuclei, target = mean[: inside.sum()], mean[inside.sum() :]
    held = metal.held_metal(lookup, sample[0], settings.metal, "--pcs-metal")
    what = f"{reference.data.path} in {name}"
    centre = metal.locate(nuclei, reference.values[inside], reference.errors[inside], held, what)
    if centre.failures or (centre.metal_errors is not None and centre.metal_errors.max() > _LOST_A):
        raise InputError(
            f"The shifts of {what} do not fix the metal's position. Hold it with --pcs-metal or, "
            "if it is on another domain, give that domain's shifts with --pcs-reference."
        )
    warnings = list(centre.warnings)
    if centre.tensor.q > _POOR_Q:
        warnings.append(
            f"One tensor fits the shifts of {what} only to Q = {centre.tensor.q:.2f}. If the metal "
            "is on another domain, name it with --pcs-domain, and its shifts with --pcs-reference."
        )
    if motion > 2 * _RIGID_A:
        warnings.append(f"{name} is not rigid ({motion:.1f} A RMSD). Narrow --pcs-domain.")

    def compute(xyz: NDArray) -> Array:
        moving = shifts.nuclei.positions(xyz), xyz[:, frame]
        return spread(_shifts, 0, 1)(*moving, target, centre.metal, centre.tensor.matrix)

    matrix = np.concatenate([block.T for block in stream(pool, compute, progress, "PCS")], 1)
    facts = {"domain": name, "domain_rmsd": float(motion), "n_fitted": int(inside.sum())}
    return matrix, centre.facts() | facts, warnings
