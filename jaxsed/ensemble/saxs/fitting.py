"""The fit of one structure to a scattering curve."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxsed._core.progress import Progress, silent
from jaxsed.ensemble.saxs.model import Scatterer
from jaxsed.ensemble.saxs.particle import read_particle
from jaxsed.ensemble.saxs.result import SaxsResult
from jaxsed.ensemble.saxs.sizes import guinier_rg
from jaxsed.ensemble.saxs.solvent import Mixture, Problem
from jaxsed.io.curves import Curve, from_columns, read_curve
from jaxsed.io.result import provenance
from jaxsed.settings.saxs import SaxsFit

#: Measured and modelled radii of gyration that differ by more than this share earn a warning.
_SIZE_MISMATCH = 0.15


def _hydrated_rg(problem: Problem, best: Mixture, rg: float) -> float:
    """From the slope of the fitted profile at q = 0."""
    q = np.array([0, 0.02 / max(rg, 1)])
    start, next_one = problem.mean_profile(q, best.c1, best.c2)
    return float(np.sqrt(3 * max(1 - next_one / start, 0)) / q[1])


def fit(
    structure: str | os.PathLike, curve: Any, *, progress: Progress = silent, **options: Any
) -> SaxsResult:
    """Fit the excluded volume, the hydration layer and a scale to a measured curve.

    ``structure`` is a PDB or mmCIF file. ``curve`` is a file, or arrays of q, intensity and
    perhaps errors. The options are those of `SaxsFit`. Bad input raises `jaxsed.InputError`.
    """
    settings, name = SaxsFit(**options), Path(structure).name
    if not isinstance(curve, Curve):
        curve = read_curve(curve) if isinstance(curve, str | os.PathLike) else from_columns(curve)
    atoms, xyz, warnings, checksums = read_particle(structure, settings.model)
    scatterer = Scatterer(atoms, name)
    progress(f"Computing the profile of {len(scatterer.groups.kept):,} atoms")
    problem = Problem(curve, scatterer, xyz[None], settings)
    best, curve = problem.fit(background=settings.background), problem.curve

    rg = float(scatterer.radius_of_gyration(xyz))
    hydrated = _hydrated_rg(problem, best, rg)
    measured = guinier_rg(curve.q, curve.intensity - best.background, curve.errors)
    warnings = warnings + scatterer.groups.warnings + curve.warnings + problem.at_limits(best)
    if measured and abs(measured - hydrated) > _SIZE_MISMATCH * hydrated:
        warnings.append(
            f"The curve's Guinier Rg is {measured:.1f} A and the model's {hydrated:.1f} A. Check "
            "the oligomeric state, missing residues and aggregation."
        )
    failures = [] if best.weights[0] else ["No positive multiple of the profile fits the curve."]
    return SaxsResult(
        **provenance(
            label=f"{name} against {curve.label}",
            settings={"fit": dataclasses.asdict(settings)},
            checksums=checksums | curve.checksums,
            failures=failures,
            warnings=warnings,
        ),
        chi2=best.chi2,
        chi2_default=problem.mix(1, 0, background=settings.background).chi2,
        c1=best.c1,
        c2=best.c2,
        scale=float(best.weights[0]),
        background=best.background,
        fitted=[*problem.free, "scale", *["background"] * settings.background],
        rg=rg,
        rg_hydrated=hydrated,
        rg_guinier=measured,
        n_points=len(curve.q),
        n_atoms=len(scatterer.groups.kept),
        q_range=curve.q[[0, -1]].tolist(),
        **problem.unit,
        errors_assumed=curve.errors_assumed,
        q=curve.q,
        intensity=curve.intensity,
        errors=curve.errors,
        fit=best.weights @ best.profiles + best.background,
    )
