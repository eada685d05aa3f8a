"""Pseudocontact shifts matched to nuclei, and the metal and tensor that explain them."""

import os
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array
from numpy.typing import NDArray

from jaxsed._core.blocking import bucket, pad
from jaxsed._core.errors import InputError
from jaxsed.ensemble.nmr.sites import Lookup, Matched, match, values_and_errors
from jaxsed.ensemble.nmr.streaming import Nuclei
from jaxsed.ensemble.nmr.tensors import Solution, principal, solve
from jaxsed.io.nmr.reading import pick, read
from jaxsed.io.nmr.rows import Measurements, atom_name, listed
from jaxsed.kernels.paramagnetic import MetalFit, fit_metal, pcs_basis, pcs_residuals
from jaxsed.settings.nmr import PcsData
from jaxsed.settings.places import Place

_ERROR_PPM = 0.02
_LARGEST_PPM = 1e4  # programs that predict shifts write such values for the metal itself
_REACH_A = 15.0  # how far outside the nuclei the search starts, as a tag might
_STARTS = 24
FEWEST = 9  # shifts, for eight parameters


class Shifts(NamedTuple):
    data: Measurements
    name: str
    matched: Matched
    nuclei: Nuclei
    values: NDArray
    errors: NDArray
    warnings: list[str]


class Centre(NamedTuple):
    metal: NDArray
    #: standard errors in A, from the scatter of the residuals; None if the metal was held
    metal_errors: NDArray | None
    tensor: Solution
    failures: list[str]
    warnings: list[str]

    def facts(self) -> dict[str, Any]:
        values, angles = principal(self.tensor.matrix)
        return {
            "q": self.tensor.q,
            "metal": self.metal.tolist(),
            "metal_errors": None if self.metal_errors is None else self.metal_errors.tolist(),
            "tensor": self.tensor.matrix.tolist(),
            "axial": 1.5 * values[2],
            "rhombic": values[0] - values[1],
            "euler_deg": angles,
        }


def read_shifts(
    lookup: Lookup, path: str | os.PathLike, settings: PcsData, prefix: str = ""
) -> Shifts:
    data = read(path, "pcs")
    name, rows, warnings = pick(data, settings.set, f"--{prefix}set")
    absurd = [row.label for row in rows if abs(row.value) > _LARGEST_PPM]
    if 2 * len(absurd) > len(rows):
        raise InputError(f"The values in {path} are too large for shifts. Give them in ppm.")
    if absurd:
        warnings.append(f"Shifts above {_LARGEST_PPM:g} ppm are left out: {listed(absurd)}.")
    rows = [row for row in rows if abs(row.value) <= _LARGEST_PPM]
    matched = match(lookup, rows, settings, data.path, prefix)
    values, errors, stated = values_and_errors(
        matched.rows,
        settings.error or _ERROR_PPM,
        bool(settings.error),
        f"{_ERROR_PPM} ppm",
        data.path,
    )
    if not values.any():
        raise InputError(f"Every shift in {path} is 0. Check that it is the right file.")
    warnings += matched.warnings + stated
    return Shifts(data, name, matched, Nuclei.of(matched.nuclei), values, errors, warnings)


def held_metal(
    lookup: Lookup, xyz: NDArray, metal: Place | tuple[float, ...] | None, flag: str
) -> NDArray | None:
    if not isinstance(metal, Place):
        return None if metal is None else np.array(metal)
    names = lookup.residues[lookup.residue_at(metal, flag)]
    if not metal.atom and len(names) > 1:
        raise InputError(
            f"{flag}: residue {metal.residue} has the atoms {listed(list(names))}. Name one, as in "
            f"{metal.residue}:{next(iter(names))}."
        )
    return np.asarray(xyz[names[atom_name(metal.atom) or next(iter(names))]], float)


def _box(low: NDArray, high: NDArray, points: int) -> NDArray:
    return np.stack(np.meshgrid(*np.linspace(low, high, points).T), -1).reshape(-1, 3)


@jax.jit
def _search(grid: Array, nuclei: Array, values: Array, weights: Array) -> MetalFit:
    """The misfit has many valleys, so the best points of a grid are all followed down."""
    misfits = jax.lax.map(
        lambda point: (pcs_residuals(point, nuclei, values, weights) ** 2).sum(),
        grid,
        batch_size=grid.shape[0] // 8,
    )
    starts = grid[misfits.argsort()[:_STARTS]]
    return jax.vmap(fit_metal, (0, None, None, None))(starts, nuclei, values, weights)


def _best_position(nuclei: NDArray, values: NDArray, errors: NDArray) -> MetalFit:
    strongest = nuclei[np.argsort(-np.abs(values))[:5]].mean(0)
    whole = _box(nuclei.min(0) - _REACH_A, nuclei.max(0) + _REACH_A, 14)
    near = [_box(strongest - reach, strongest + reach, n) for reach, n in ((_REACH_A, 12), (4, 8))]
    size = bucket(len(values), 128)
    padded = pad(nuclei, size, repeat=True), pad(values, size), pad(1 / errors, size)
    fits = jax.tree.map(np.asarray, _search(np.vstack([whole, *near]), *padded))
    best = np.nan_to_num(fits.chi2, nan=np.inf).argmin()
    return jax.tree.map(lambda array: array[best], fits)


_basis = jax.jit(pcs_basis)


def locate(
    nuclei: NDArray, values: NDArray, errors: NDArray, held: NDArray | None, what: str
) -> Centre:
    """Fit the tensor and, unless it is ``held``, the metal. ``what`` names the data in messages."""
    if held is not None:
        basis = np.asarray(_basis(nuclei, held))
        if not np.isfinite(basis).all():
            raise InputError(
                f"The metal is on a nucleus of {what}. Move it, or leave that row out."
            )
        return Centre(held, None, solve(basis, values, errors, what), [], [])
    if len(values) < FEWEST:
        raise InputError(
            f"Only {len(values)} shifts of {what} can be used, and the tensor and the metal's "
            f"position need {FEWEST}. Give more, or hold the metal in place."
        )
    fit = _best_position(nuclei, values, errors)
    metal, chi2 = np.asarray(fit.metal), float(fit.chi2)
    tensor = solve(np.asarray(_basis(nuclei, metal)), values, errors, what)
    variances = np.diag(np.linalg.pinv(np.asarray(fit.curvature), rtol=1e-14))
    spread = np.sqrt(np.abs(variances) * chi2 / (len(values) - 8))
    gap = np.linalg.norm(nuclei - metal, axis=1).min()
    failures, warnings = [], []
    if not abs(fit.gain) <= 1e-2 * chi2 + 1e-12 * np.sum((values / errors) ** 2) or gap > 60:
        failures.append("The metal's position did not settle. Hold it in place.")
    elif spread.max() > 3:
        warnings.append(
            f"The shifts fix the metal's position only to {spread.max():.1f} A, and the tensor's "
            "size depends on it. Hold the metal in place if its site is known."
        )
    return Centre(metal, spread, tensor, failures, failures + warnings)
