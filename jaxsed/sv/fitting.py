"""The velocity analysis, from scans to a result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import serial_blas
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.auc import priors
from jaxsed.auc.analysis import Analysis, analyse
from jaxsed.auc.axis import Axis
from jaxsed.auc.conditions import conditions
from jaxsed.auc.experiment import require_velocity
from jaxsed.auc.points import Points
from jaxsed.auc.residuals import runs_z
from jaxsed.io.result import provenance
from jaxsed.io.scans import Scans
from jaxsed.settings.sv import VelocityFit
from jaxsed.sv import checks, particles, sensitivity
from jaxsed.sv.inverting import expectations, invert
from jaxsed.sv.model import Model, TwoShapes
from jaxsed.sv.models import change_model
from jaxsed.sv.plan import Plan
from jaxsed.sv.result import VelocityResult
from jaxsed.sv.rotor import read_rotor
from jaxsed.sv.search import search
from jaxsed.sv.transforms import POWERS
from jaxsed.sv.trial import Trial


def _read_priors(settings: VelocityFit) -> list[priors.Expected]:
    """Before the fit, so that a mistake costs no wait."""
    expected = expectations(settings.prior)
    for name, unit, ends in (("s", "S", settings.s_range), ("ff0", "", settings.ff0_range)):
        if ends:
            priors.check_inside(expected, Axis(name, unit, np.array(ends), np.zeros(2)))
    return expected


def _analyse(plan: Plan, trial: Trial, grid: NDArray) -> tuple[Analysis, dict[str, Any]]:
    """The distribution, and the fields of a result that depend on the model."""
    at, model, empty = trial.at, trial.model, np.zeros(0)
    unit = particles.particle(model.conditions, np.sign(model.conditions.buoyancy), np.array(1.0))
    own = {
        "s": trial.s,
        "ff0": at.ff0,
        "ff0_fast": None,
        "split_s": None,
        "unit_particle": {name: float(unit[name]) for name in POWERS},
    } | dict.fromkeys(("ff0_grid", "ff0_prior", "c_size_shape", "c_size_shape_flat"), empty)
    if plan.settings.model == "discrete":
        analysis, own["s"] = particles.describe_species(plan, trial, grid)
        return analysis, own | {"ff0": analysis.values["overall"]["ff0"] or at.ff0}
    inversion = invert(plan, trial)
    analysis = analyse(inversion, plan.settings, plan.expected)
    particles.describe_peaks(analysis, trial, inversion.axis)
    if isinstance(model, TwoShapes):
        own |= {"ff0_fast": float(at.all("ff0")[1]), "split_s": model.split}
    if shapes := inversion.shapes:
        areas = np.outer(shapes.weights, inversion.axis.weights)
        own |= {
            "ff0": analysis.values["overall"]["ff0"] or at.ff0,
            "ff0_grid": shapes.grid,
            "ff0_prior": priors.density(plan.expected, shapes),
            "c_size_shape": analysis.amounts.reshape(areas.shape) / areas,
            "c_size_shape_flat": analysis.flat.reshape(areas.shape) / areas,
        }
    return analysis, own


@shrinking
@serial_blas()
def fit(scans: Scans, *, progress: Progress = silent, **options: Any) -> VelocityResult:
    """Fit c(s), or another model, to velocity scans. The options are those of `VelocityFit`.

    Bad input raises `jaxsed.InputError`. A fit that fails its own checks is returned with
    ``converged`` false and the reasons in ``failures``. ``progress`` is called with a line of
    text after each step.
    """
    if not isinstance(scans, Scans):
        raise TypeError("fit takes the scans that jaxsed.sv.read(path) returns")
    settings = VelocityFit(**options)
    require_velocity(scans)
    expected = _read_priors(settings)
    rotor, rotor_warnings = read_rotor(scans)
    run = Model(rotor, conditions(settings, scans.celsius))
    progress("Solving the Lamm equation (the first time, this compiles it)")
    plan, best = search(scans, settings, run, expected, progress)
    grid, refined = plan.s, plan.at.names[plan.limits.free].tolist()
    best = change_model(plan, best, progress)
    trial, points, offsets = best.trial, best.trial.data.points, best.trial.data.offsets

    progress("Regularising and resampling")
    analysis, own = _analyse(plan, trial, grid)
    model = trial.predict(analysis.amounts)
    per_radius, per_scan = offsets.fit(points.signal - model)
    residuals = offsets.remove(points.signal - model)

    failures = checks.failures(best, analysis, residuals)
    warnings = [*scans.warnings, *rotor_warnings, *checks.warnings(plan, analysis)]
    if plan.dropped_scans:
        numbers = ", ".join(str(scans[index].number) for index in sorted(plan.dropped_scans))
        warnings.append(
            f"Scans left out for fitting far worse than their neighbours: {numbers}. "
            "--keep-outliers fits them."
        )
    measured = Points.of(scans)
    return VelocityResult(
        **provenance(
            label=scans.label,
            settings={"read": scans.choice, "fit": settings.record()},
            checksums=scans.checksums,
            failures=failures,
            warnings=analysis.warnings + warnings,
        ),
        model=settings.model,
        signal_type=scans.signal_type,
        unit=scans.unit,
        rpm=rotor.rpm,
        ramp_s=rotor.ramp_s,
        delay_s=float(scans.seconds[0] - rotor.times_s[0]),
        wavelength_nm=scans.wavelength_nm,
        conditions=run.conditions.origins,
        rmsd=float(np.sqrt(np.mean(residuals**2))),
        unregularized_rmsd=float(np.sqrt(trial.chi2 / len(residuals))),
        runs_z=runs_z(residuals),
        n_points=len(residuals),
        n_scans=len(plan.scans),
        meniscus_cm=trial.at.meniscus,
        bottom_cm=trial.at.bottom,
        refined=list(dict.fromkeys(refined + plan.at.names[plan.limits.free].tolist())),
        iterations=best.steps,
        fit_range_cm=[float(points.radius.min()), float(points.radius.max())],
        noise=list(plan.noise),
        scan_number=np.array([scans[index].number for index in plan.scans]),
        scan_seconds=scans.seconds[plan.scans],
        ri_noise=per_scan,
        ti_radius_cm=offsets.bin_radii,
        ti_noise=per_radius,
        point_scan=points.scan,
        point_ti=offsets.bins,
        radius_cm=points.radius,
        data=points.signal,
        sedimenting=model,
        raw=np.stack(measured.of_scans(measured.spread(12))),
        **analysis.values,
        **own,
        **sensitivity.propagate(plan, trial, analysis),
    )
