"""The hands-off search: a quick survey of a few scans, then rounds of fitting and checking."""

from dataclasses import replace

import numpy as np

from jaxsed._core.progress import Progress
from jaxsed.auc import outliers
from jaxsed.auc.points import scatter
from jaxsed.auc.priors import Expected
from jaxsed.io.scans import Scans
from jaxsed.settings.sv import VelocityFit
from jaxsed.sv import grids
from jaxsed.sv.model import Model
from jaxsed.sv.plan import Plan, first_plan
from jaxsed.sv.refinement import Refined, refine
from jaxsed.sv.trial import Trial

_SURVEY_SCANS = 32
_ROUNDS = 6
#: Refinement stops when a step promises less than this share of chi2.
_SURVEY_TOLERANCE, TOLERANCE = 1e-2, 2e-5


def refine_plan(plan: Plan, trial: Trial, tolerance: float, progress: Progress) -> Refined:
    """Refine, letting the meniscus leave its artefact only for a clearly better fit."""
    steps = plan.settings.max_iterations
    best = refine(trial, plan.limits, tolerance=tolerance, steps=steps, progress=progress)
    if plan.anchored and plan.limits.reached(best.trial.at)[0]:
        loose = replace(plan, anchored=False).limits
        freed = refine(best.trial, loose, tolerance=tolerance, steps=steps, progress=progress)
        if freed.trial.chi2 < 0.9 * best.trial.chi2:
            best, plan.anchored = freed, False
    plan.at = best.trial.at
    return best


def _set_grid(plan: Plan, trial: Trial, count: int | None, coarsen: float = 1.0) -> None:
    plan.s = grids.adapted_grid(trial, count, plan.expected if coarsen == 1 else (), coarsen)
    signal = grids.find_signal(trial)
    plan.sharpest = plan.s[np.abs(plan.s) <= (2 * signal.bulk if signal else np.inf)]


def _margin(plan: Plan) -> float:
    """The width of the optical artefact beyond the meniscus."""
    return 0.01 if plan.signal_type == "interference" else 0.02


def _usable_range(plan: Plan) -> tuple[float, float]:
    at, column = plan.at, plan.column
    piled = min(0.05, (at.bottom - at.meniscus) / 6)
    inner, outer = (piled, piled) if plan.s[0] < 0 else (_margin(plan), piled)
    low = max(at.meniscus, column.meniscus if plan.anchored else 0) + inner
    return max(low, plan.points.radius.min()), min(at.bottom - outer, column.last_usable)


def _noise_terms(plan: Plan, trial: Trial) -> tuple[str, ...]:
    """Keep each kind of systematic noise only if the data clearly have it."""
    if plan.signal_type in ("interference", "pseudo-absorbance"):
        return plan.noise
    # Offsets per scan also soak up a model's faults, and hide slow species. Real ones jitter.
    steady = trial.with_noise(("ti",))
    scan = trial.data.points.scan
    offsets = np.bincount(scan, steady.residuals(steady.amounts)) / np.bincount(scan)
    jitter = scatter(np.diff(offsets, 2)) ** 2 / 6
    negligible = (0.1 + 4 * len(offsets) / len(scan)) * trial.variance
    if jitter <= negligible and steady.variance <= 2 * trial.variance:
        trial = steady
    terms = trial.data.offsets.terms
    plain = trial.with_noise(terms[1:])
    free = trial.data.offsets.degrees_of_freedom
    chance = 3 * np.sqrt(2 * (plain.data.offsets.degrees_of_freedom - free)) / free
    return terms if plain.variance > trial.variance * (1.01 + chance) else terms[1:]


def _screen(plan: Plan, trial: Trial, *, trim: bool) -> bool:
    """Leave out wild scans, spikes and, with ``trim``, ends that misfit. Says if there were any."""
    points, residuals = trial.data.points, trial.residuals(trial.amounts)
    floor = 0.01 * np.sqrt(trial.data.total / len(residuals))
    if not plan.settings.keep_outliers:
        if len(wild := outliers.wild_scans(points, residuals, floor)):
            plan.dropped_scans += plan.scans[wild].tolist()
            return True
        # Time-invariant noise can hide a spike until the fit has removed it.
        if (spiky := outliers.spikes(points, residuals)).any():
            plan.drop_spikes(points._replace(scan=plan.scans[points.scan]).where(spiky))
            return True
    if not trim:
        return False
    before, (low, high) = plan.fit_range, outliers.clean_range(points, residuals, floor)
    if before[0] < plan.at.meniscus + _margin(plan) / 2:
        low = max(low, plan.at.meniscus + _margin(plan))
    plan.fit_range = max(before[0], low), min(before[1], high)
    return plan.fit_range != before


def _find_direction(plan: Plan, trial: Trial) -> Trial:
    """Try the other sign of s if the expected one explains the data poorly."""
    if trial.chi2 > 0.2 * trial.data.total:
        mirrored = Trial(trial.model, trial.data, -trial.s[::-1], trial.at)
        if mirrored.chi2 < 0.5 * trial.chi2:
            return mirrored
    return trial


def _survey(plan: Plan, progress: Progress) -> None:
    """Settle whatever the settings leave open, on a few scans and a coarse grid."""
    settings, wanted = plan.settings, plan.s
    if settings.s_range:
        plan.s = np.linspace(*settings.s_range, min(len(wanted), 96))
    trial = plan.trial(_SURVEY_SCANS)
    if not settings.s_range:
        trial = _find_direction(plan, trial)
    for count in range(_ROUNDS):
        if not settings.s_range:
            _set_grid(plan, trial, None, coarsen=2)
        start = plan.at
        if count or not settings.s_range:
            trial = plan.trial(_SURVEY_SCANS)
        trial = refine_plan(plan, trial, _SURVEY_TOLERANCE, progress).trial
        cramped = plan.at.meniscus > plan.fit_range[0] - 0.001 and not settings.fit_range
        if not settings.fit_range:
            plan.fit_range = _usable_range(plan)
        moved = abs(plan.at.meniscus - start.meniscus) > 0.03
        if not (_screen(plan, trial, trim=False) or moved or cramped):
            break
    if settings.noise is None:
        plan.noise = _noise_terms(plan, trial)
    if settings.s_range:
        plan.s = wanted
    else:
        _set_grid(plan, trial, settings.s_points)


def _follow(plan: Plan, progress: Progress) -> Refined:
    settings = plan.settings
    if not (settings.s_range and settings.fit_range and settings.noise is not None):
        _survey(plan, lambda line: progress(f"Surveying: {line}"))
    # The other models refine again, and need no more than a start.
    tolerance = TOLERANCE if settings.model in ("cs", "ls-g") else 30 * TOLERANCE
    rounds = steps = 0
    while True:
        best = refine_plan(
            plan, plan.trial(), tolerance, lambda line: progress(f"Refining: {line}")
        )
        rounds, steps = rounds + 1, steps + best.steps
        regrid = not settings.s_range and not grids.grid_suffices(
            best.trial, settings.s_points, plan.expected
        )
        if rounds == _ROUNDS or not best.converged:
            return best._replace(steps=steps, converged=best.converged and not regrid)
        if regrid:
            _set_grid(plan, best.trial, settings.s_points)
        if not (_screen(plan, best.trial, trim=not settings.fit_range and rounds < 4) or regrid):
            return best._replace(steps=steps)


def search(
    scans: Scans, settings: VelocityFit, model: Model, expected: list[Expected], progress: Progress
) -> tuple[Plan, Refined]:
    """The unregularised best fit, and the plan as that fit used it."""
    plan = first_plan(scans, settings, model, expected, [])
    best = _follow(plan, progress)
    if plan.dropped_scans:
        # A wild scan can mislead every choice that was made before it was found.
        plan = first_plan(scans, settings, model, expected, plan.dropped_scans)
        best = _follow(plan, progress)
    return plan, best
