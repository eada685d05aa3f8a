"""The equilibrium analysis, from scans to a result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.auc import priors
from jaxsed.auc.columns import Picture
from jaxsed.auc.conditions import conditions
from jaxsed.auc.experiment import require_equilibrium
from jaxsed.auc.points import Points
from jaxsed.auc.residuals import runs_z
from jaxsed.auc.result import Row
from jaxsed.io.grouping import SpeedSeries, by_speed
from jaxsed.io.result import provenance
from jaxsed.io.scans import Scans
from jaxsed.se import checks, masses
from jaxsed.se.distribution import Distribution, distribution
from jaxsed.se.geometry import chosen_columns
from jaxsed.se.model import BOTTOM, GAINS, MENISCUS
from jaxsed.se.result import EquilibriumResult
from jaxsed.se.survey import Survey, survey
from jaxsed.settings.se import EquilibriumFit


def _surveys(parts: tuple[Scans, ...], settings: EquilibriumFit) -> tuple[list[Survey], list[str]]:
    """Of each wavelength and column on its own; and why any could not be fitted."""
    found, errors = [], {}
    for part in parts:
        sample, place = conditions(settings, part.celsius), f"{part.wavelength_nm:.0f} nm"
        try:
            picture = Picture([same[-1] for same in by_speed(part)])
            columns, count = chosen_columns(picture, settings)
        except InputError as error:
            errors[place] = error
            continue
        for number, column in columns.items():
            try:
                found.append(survey(part, (number, count), column, sample, settings))
            except InputError as error:
                errors[f"column {number} at {place}" if count > 1 else place] = error
    if not found:
        raise next(iter(errors.values()))
    return found, [f"Could not fit {place}. {error}" for place, error in errors.items()]


def _rms(residuals: NDArray) -> float:
    return float(np.sqrt(np.mean(residuals**2)))


def _candidate(each: Survey, chosen: Survey) -> Row:
    trial = each.simplest.trial
    return {
        "wavelength_nm": round(each.scans.wavelength_nm),
        "column": each.column,
        "chosen": each is chosen,
        **each.average.named("weight_average_kda"),
        "single_species_kda": each.single.trial.mean_kda,
        "signal": float(trial.amounts.sum()),
        "rmsd": _rms(trial.residuals),
        "signal_to_noise": each.signal_to_noise,
        "fit_range_cm": _span(each.problem.points.radius),
        "added": each.added,
    }


def _span(radii: NDArray) -> list[float]:
    return [float(radii.min()), float(radii.max())]


def _speeds(chosen: Survey, at: NDArray, baseline: NDArray, residuals: NDArray) -> list[Row]:
    problem, rows = chosen.problem, []
    fitted = ("meniscus_cm", "bottom_cm", "loading", "baseline", "rmsd")
    for scans, approach, used in chosen.speeds:
        last, values = scans[-1], [None] * len(fitted)
        if used:
            step = int(np.searchsorted(problem.rpm, last.rpm))
            own = problem.points.scan == step
            gain, level = float(np.exp(at[GAINS + step])), float(baseline[own].mean())
            values = [*problem.column(at, step), gain, level, _rms(residuals[own])]
        row = {"rpm": last.rpm, "scan": last.number, "seconds": last.seconds, "used": used}
        verdict = {
            "equilibrium": approach.status,
            "reason": approach.reason,
            "remaining": approach.remaining,
            "remaining_error": approach.error,
        }
        rows.append(row | verdict | dict(zip(fitted, values, strict=True)))
    return rows


def _histories(chosen: Survey) -> dict[str, NDArray]:
    """What the report shows of the scans besides the fitted points."""
    last = tuple(speed.scans[-1] for speed in chosen.speeds)
    scan, radius, signal = Points.of(Scans(scans=last, signal_type=chosen.scans.signal_type))
    steps = [
        np.stack(np.broadcast_arrays(scans[-1].rpm, approach.seconds, 1 + approach.gradients))
        for scans, approach, _ in chosen.speeds
    ]
    rpm = np.array([each.rpm for each in last])
    return {"raw": np.stack([rpm[scan], radius, signal]), "approach": np.hstack(steps)}


def _fit_fields(chosen: Survey, found: Distribution) -> dict[str, Any]:
    problem, at = chosen.problem, found.best.trial.at
    points, profile = problem.points, found.profile
    residuals = problem.data - problem.less_offsets(profile)
    baseline = points.signal - profile - residuals
    return {
        "rmsd": _rms(residuals),
        "unregularized_rmsd": _rms(found.best.trial.residuals),
        "runs_z": runs_z(residuals),
        "n_points": len(residuals),
        "n_scans": len(problem.rpm),
        "meniscus_cm": float(at[MENISCUS]),
        "bottom_cm": float(at[BOTTOM]),
        "geometry": {
            name: "fitted" if index in found.best.free else problem.geometry.origins[name]
            for name, index in (("meniscus", MENISCUS), ("bottom", BOTTOM))
        },
        "fit_range_cm": _span(points.radius),
        "noise": list(problem.noise),
        "baseline_held": problem.baseline is not None,
        "mass_conserved": problem.conserved,
        "speeds": _speeds(chosen, at, baseline, residuals),
        "molar_mass_kda": found.axis.grid,
        "point_rpm": problem.rpm[points.scan],
        "radius_cm": points.radius,
        "data": points.signal,
        "profile": profile,
        "baseline": baseline,
    }


@shrinking
@serial_blas()
def fit(scans: Scans, *, progress: Progress = silent, **options: Any) -> EquilibriumResult:
    """Fit c(M), or one species, to the last scan at each speed, with options of `EquilibriumFit`.

    Of several wavelengths or solution columns, each is fitted on its own and the best is reported
    in full. Bad input raises `jaxsed.InputError`; a fit that fails its own checks has
    ``converged`` false and says why in ``failures``.
    """
    if not isinstance(scans, Scans):
        raise TypeError("fit takes the scans that jaxsed.se.read(path) returns")
    if not len(scans):
        raise InputError("There are no scans to fit. Read some with jaxsed.se.read(path).")
    settings = EquilibriumFit(**options)
    expected = priors.expectations(settings.prior, "molar_mass_kda")
    parts = scans.parts if isinstance(scans, SpeedSeries) else (scans,)
    require_equilibrium(max(parts, key=len))
    progress("Finding the solution columns and testing for equilibrium")
    surveys, skipped = _surveys(parts, settings)
    chosen = max(surveys, key=lambda each: each.merit)
    progress("Fitting one species" if settings.model == "single" else "Fitting c(M)")
    found = distribution(chosen, settings, expected)

    single = found.best if settings.model == "single" else chosen.single
    estimate, sample = masses.single_estimate(single), chosen.problem.conditions
    average = estimate if settings.model == "single" else chosen.average
    failures = list(checks.failures(chosen, found, settings))
    warnings = [*chosen.scans.warnings, *skipped, *checks.warnings(chosen, found, settings)]
    if len({each.column for each in surveys}) > 1:
        warnings.append(
            f"The cell has {chosen.columns} solution columns, each fitted on its own. This result "
            f"is of column {chosen.column}, where 0 is the innermost; --column picks another."
        )
    return EquilibriumResult(
        **provenance(
            label=chosen.scans.label,
            settings={"read": scans.choice, "fit": settings.record()},
            checksums=scans.checksums,
            failures=failures,
            warnings=warnings,
        ),
        signal_type=chosen.scans.signal_type,
        unit=chosen.scans.unit,
        conditions=sample.origins,
        buoyancy=float(sample.buoyancy),
        model=settings.model,
        single_species=estimate.named("molar_mass_kda")
        | {"rmsd": _rms(single.trial.residuals), "adequate": chosen.homogeneous},
        cell=chosen.scans[0].cell,
        wavelength_nm=round(chosen.scans.wavelength_nm),
        column=chosen.column,
        n_columns=chosen.columns,
        candidates=[_candidate(each, chosen) for each in surveys],
        **average.named("weight_average_kda"),
        **_fit_fields(chosen, found),
        **_histories(chosen),
        **found.analysis.values,
    )
