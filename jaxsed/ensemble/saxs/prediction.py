"""Scattering profiles of a pool: at any q, or fitted to a measured curve."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.saxs.model import Scatterer
from jaxsed.ensemble.saxs.solvent import Problem
from jaxsed.io.atoms import Pool
from jaxsed.io.curves import read_curve
from jaxsed.io.observations import Observations
from jaxsed.settings.saxs import SaxsPrediction

#: Conformers on which c1 and c2 are fitted, and the most from which those are picked.
_SPREAD, _SURVEYED = 96, 2048


def _spread(pool: Pool, scatterer: Scatterer) -> NDArray:
    """The whole pool, or conformers from its most compact to its most extended."""
    if len(pool) <= _SPREAD:
        return np.arange(len(pool))
    surveyed = np.linspace(0, len(pool) - 1, min(len(pool), _SURVEYED)).round().astype(int)
    parts = np.array_split(surveyed, -(-len(surveyed) // (8 * scatterer.block)))
    sizes = np.concatenate([scatterer.radius_of_gyration(pool.take(part)) for part in parts])
    ranks = np.linspace(0, len(surveyed) - 1, _SPREAD).round().astype(int)
    return np.sort(surveyed[np.argsort(sizes, kind="stable")[ranks]])


def predict_saxs(
    pool: Pool, path: str | os.PathLike, settings: SaxsPrediction, progress: Progress = silent
) -> tuple[Observations, dict[str, Any]]:
    """Each conformer's profile, on the curve's scale and with one c1 and c2 for all."""
    curve, scatterer = read_curve(path), Scatterer(pool.atoms, pool.label, len(pool))
    progress(f"Fitting the solvent to {curve.label}")
    spread = _spread(pool, scatterer)
    problem = Problem(curve, scatterer, pool.take(spread), settings)
    best, curve = problem.fit(background=True), problem.curve
    if not (scale := float(best.weights.sum())):
        raise InputError(
            f"{path} does not fall with q as any conformer's profile does. Check that it is a "
            "buffer-subtracted curve of intensity against q."
        )
    if len(spread) == len(pool):
        matrix = np.ascontiguousarray(best.profiles.T)
    else:
        matrix = scatterer.matrix(pool, curve.q, best.c1, best.c2, progress)
    matrix *= scale
    observations = Observations(
        name=Path(path).name.removesuffix(".gz").rsplit(".", 1)[0],
        kind="saxs",
        matrix=matrix,
        values=curve.intensity,
        errors=curve.errors,
        labels=[f"{q:.6g}" for q in curve.q],
        scaled=True,
        background=True,
        warnings=curve.warnings + scatterer.groups.warnings + problem.at_limits(best),
        checksums=curve.checksums,
    )
    return observations, {
        "c1": best.c1,
        "c2": best.c2,
        "scale": scale,
        "background": best.background,
        "mixture_chi2": best.chi2,
        "fitted_conformers": len(spread),
        "errors_assumed": curve.errors_assumed,
        **problem.unit,
    }
