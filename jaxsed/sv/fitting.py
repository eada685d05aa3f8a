"""The c(s) analysis, from scans to a result."""

import dataclasses
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsed import solvers
from jaxsed._core.blocking import device_name, pad, serial_blas
from jaxsed._core.progress import Progress, silent
from jaxsed.io.scans import Scans
from jaxsed.io.store import software_versions
from jaxsed.settings.sv import VelocityFit
from jaxsed.sv import checks, grids
from jaxsed.sv.conditions import conditions
from jaxsed.sv.model import Model, Trial
from jaxsed.sv.peaks import Distribution
from jaxsed.sv.points import Points
from jaxsed.sv.result import VelocityResult
from jaxsed.sv.rotor import read_rotor
from jaxsed.sv.search import search


def _regularize(trial: Trial, settings: VelocityFit) -> tuple[NDArray, float, bool]:
    """The amounts, alpha, and whether the solver converged. The prior is flat in c(s)."""
    if settings.regularization == "none" or not trial.amounts.any():
        return trial.amounts, 0.0, True
    size = len(trial.free)
    prior = jax.device_put(pad(grids.quadrature_weights(trial.s), size) * trial.free)
    if settings.regularization == "me":
        penalty = solvers.Entropy(prior)
    else:
        roughness = pad(pad(solvers.curvature(trial.s).T, size).T, size)
        penalty = solvers.Tikhonov(prior, jax.device_put(roughness))
    ratio = solvers.f_ratio(settings.confidence, trial.data.offsets.degrees_of_freedom)
    result = jax.device_get(solvers.regularize(trial.equations, penalty, chi2_ratio=ratio))
    return result.x[: len(trial.s)], float(result.alpha), bool(result.converged)


@serial_blas()
def fit(scans: Scans, *, progress: Progress = silent, **options: Any) -> VelocityResult:
    """Fit c(s) to sedimentation velocity scans. The options are those of `VelocityFit`.

    Bad input raises `jaxsed.InputError`. A fit that fails its own checks is returned with
    ``converged`` false and the reasons in ``failures``. ``progress`` is called with a line of
    text after each step.
    """
    if not isinstance(scans, Scans):
        raise TypeError("fit takes the scans that jaxsed.sv.read(path) returns")
    settings = VelocityFit(**options)
    rotor, rotor_warnings = read_rotor(scans)
    run = Model(rotor, conditions(settings, scans.celsius))
    progress("Solving the Lamm equation (the first time, this compiles it)")
    plan, best = search(scans, settings, run, progress)
    trial, points, offsets = best.trial, best.trial.data.points, best.trial.data.offsets

    progress("Regularising")
    amounts, alpha, solved = _regularize(trial, settings)
    distribution = Distribution(trial, amounts)
    peaks, total, slow = distribution.peaks()
    model = trial.predict(amounts)
    per_radius, per_scan = offsets.fit(points.signal - model)
    residuals = offsets.remove(points.signal - model)

    failures = checks.failures(best, solved, residuals, peaks)
    warnings = [*scans.warnings, *rotor_warnings, *checks.warnings(plan, distribution, peaks, slow)]
    if plan.dropped_scans:
        numbers = ", ".join(str(scans[index].number) for index in sorted(plan.dropped_scans))
        warnings.append(
            f"Scans left out for fitting far worse than their neighbours: {numbers}. "
            "--keep-outliers fits them."
        )
    measured = Points.of(scans)
    limits = plan.limits
    return VelocityResult(
        converged=not failures,
        failures=failures,
        warnings=failures + warnings,
        device=device_name(),
        label=scans.label,
        signal_type=scans.signal_type,
        unit=scans.unit,
        rpm=rotor.rpm,
        ramp_s=rotor.ramp_s,
        conditions=plan.model.conditions.origins,
        rmsd=float(np.sqrt(np.mean(residuals**2))),
        unregularized_rmsd=float(np.sqrt(trial.chi2 / len(residuals))),
        runs_z=checks.runs_z(residuals),
        n_points=len(residuals),
        n_scans=len(plan.scans),
        meniscus_cm=trial.at.meniscus,
        bottom_cm=trial.at.bottom,
        ff0=trial.at.ff0,
        refined=[
            name for name, *ends in zip(trial.at._fields, *limits, strict=True) if np.ptp(ends)
        ],
        iterations=best.steps,
        fit_range_cm=[float(points.radius.min()), float(points.radius.max())],
        noise=list(plan.noise),
        regularization=settings.regularization,
        confidence=settings.confidence,
        alpha=alpha,
        prior_conflict=False,
        total_signal=total,
        unresolved_signal=slow,
        peak_rows=peaks,
        range_rows=[distribution.integral(*ends, total) for ends in settings.integrate],
        s=trial.s,
        c=distribution.c,
        scan_number=np.array([scans[index].number for index in plan.scans]),
        scan_seconds=scans.seconds[plan.scans],
        ri_noise=per_scan,
        ti_radius_cm=offsets.bin_radii,
        ti_noise=per_radius,
        point_scan=points.scan,
        point_ti=offsets.bins,
        radius_cm=points.radius,
        data=points.signal,
        model=model,
        raw=np.stack(measured.of_scans(measured.spread(12))),
        settings={"read": scans.choice, "fit": dataclasses.asdict(settings)},
        checksums=scans.checksums,
        versions=software_versions(),
    )
