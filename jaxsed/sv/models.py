"""From the c(s) fit, which settles what is fitted, to each of the other models."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.auc.peaks import Peak, find_peaks
from jaxsed.auc.regularizing import regularize
from jaxsed.auc.residuals import noise_inflation
from jaxsed.settings.sv import FF0_LIMITS, MOST_SPECIES, MOST_UNKNOWNS
from jaxsed.sv import grids
from jaxsed.sv.inverting import invert
from jaxsed.sv.model import Discrete, SizeShape, Steps, TwoShapes
from jaxsed.sv.plan import Plan
from jaxsed.sv.refinement import Refined
from jaxsed.sv.search import TOLERANCE, refine_plan
from jaxsed.sv.trial import Trial

_S_POINTS, _FF0_POINTS = 100, 15
#: A peak with this share of the signal becomes a discrete species.
_DISCRETE = 0.02


def _peaks(plan: Plan, trial: Trial) -> list[Peak]:
    """Those of c(s), largest first."""
    inversion = invert(plan, trial)
    peaks, _ = find_peaks(inversion, regularize(inversion, [], "me", 0.68).amounts)
    return sorted(peaks, key=lambda peak: -peak.signal)


def _split(plan: Plan, trial: Trial) -> float:
    """Between the prior's two main peaks, or those of c(s), or else within its only one."""
    named = [peak for peak in plan.expected if peak.named]
    named.sort(key=lambda peak: -peak.areas.sum())
    if len(named) > 1:
        return (named[0].centre + named[1].centre) / 2
    peaks = _peaks(plan, trial)
    if len(peaks) < 2 or peaks[1].signal < _DISCRETE * peaks[0].signal:
        return peaks[0].mean if peaks else float(np.median(trial.s))
    slower, faster = sorted(peaks[:2])
    return (slower.high + faster.low) / 2


def _bimodal(plan: Plan, trial: Trial) -> None:
    settings, size = plan.settings, np.abs(plan.s)
    split = _split(plan, trial) if settings.split is None else settings.split
    if not size.min() <= abs(split) < size.max():
        raise InputError(
            f"The split ({split:g} S) lies outside the grid ({plan.s[0]:.3g} to {plan.s[-1]:.3g} "
            "S). Give --split between the two kinds of species, or widen --s-range."
        )
    plan.model = TwoShapes(plan.model.rotor, plan.model.conditions, float(split))
    slow = settings.ff0 or plan.at.ff0
    plan.at = plan.at._replace(ff0=slow, more=(("ff0", settings.ff0_fast or slow),))


def _with_points(grid: NDArray, count: int) -> NDArray:
    return np.interp(np.linspace(0, len(grid) - 1, count), np.arange(len(grid)), grid)


def _size_shape(plan: Plan, trial: Trial) -> None:
    settings, ff0 = plan.settings, plan.at.ff0
    ends = settings.ff0_range or np.clip([min(1, 0.8 * ff0), max(2, 1.6 * ff0)], *FF0_LIMITS)
    if not settings.ff0_range:
        # A prior's peak needs room beyond its centre.
        wanted = [p.centre + 0.2 for p in plan.expected if p.on_ff0 and p.centre < 2 * ends[1]]
        ends = ends[0], min(max([ends[1], *wanted]), FF0_LIMITS[1])
    sizes = settings.s_points or (_S_POINTS if settings.s_range else 0)
    count = settings.ff0_points or min(_FF0_POINTS, MOST_UNKNOWNS // (sizes or _S_POINTS))
    if not sizes:
        # Broader shapes can stand in for what lies between two s, so a coarser grid does.
        plan.s = _with_points(plan.s, min(len(plan.s), _S_POINTS))
    plan.model = SizeShape(
        plan.model.rotor, plan.model.conditions, np.linspace(ends[0], ends[1], count)
    )
    plan.held = {"ff0"}


def _discrete(plan: Plan, trial: Trial) -> None:
    settings, conditions = plan.settings, plan.model.conditions
    species = list(settings.species)
    if not species:
        peaks = _peaks(plan, trial)
        total = sum(peak.signal for peak in peaks)
        count = settings.n_species or sum(peak.signal >= _DISCRETE * total for peak in peaks)
        # Where c(s) has too few peaks, its largest is taken for several species.
        minor = [peak.mean for peak in peaks[1:] if peak.signal >= _DISCRETE / 4 * total]
        minor = minor[: min(count, MOST_SPECIES) - 1]
        spread = np.arange(min(max(count, 1), MOST_SPECIES) - len(minor))
        main = peaks[0].mean if peaks else np.median(trial.s)
        species = [(s, None) for s in sorted([*main * 1.1 ** (spread - spread.mean()), *minor])]
    ff0 = [
        abs(mass / conditions.molar_mass_kda(np.array(s), 1.0)) ** (2 / 3) if mass else plan.at.ff0
        for s, mass in species
    ]
    for (s, mass), own in zip(species, ff0, strict=True):
        if not FF0_LIMITS[0] <= own <= FF0_LIMITS[1]:
            raise InputError(
                f"--species {s:g},{mass:g} would have f/f0 {own:.2g}. Give S,KDA with a mass in "
                "kDa that suits that s, or the s alone."
            )
    plan.s = plan.sharpest = np.array([s for s, _ in species], float)
    more = [("ff0", float(own)) for own in ff0[1:]] + [("s", s) for s in plan.s.tolist()]
    plan.at = plan.at._replace(ff0=float(ff0[0]), more=tuple(more))
    plan.model = Discrete(plan.model.rotor, conditions)


def _steps(plan: Plan, trial: Trial) -> None:
    """Diffusion distorts a step least in mid-column, and away from what piles up at the wall."""
    settings, at, model = plan.settings, plan.at, plan.model
    if signal := grids.find_signal(trial):
        width = float(grids.boundary_width(model, at, np.array(signal.median)))
        crossing = grids.crossing_s(model, at, slice(None))
        if not plan.scans_chosen:
            early, late = signal.bulk < 0.35 * crossing, signal.median > 0.75 * crossing
            early &= np.arange(len(early)) < len(early) // 2
            if np.count_nonzero(~early & ~late) >= 6:
                plan.unused_scans = np.flatnonzero(early | late).tolist()
        if not settings.fit_range:
            (low, high), length = plan.fit_range, at.bottom - at.meniscus
            # The layer is D / v thick, which is half of (width / s)^2 of the column.
            layer = length * min(4 * (width / signal.median) ** 2, 0.4)
            floats = plan.s[0] < 0
            inner, outer = at.meniscus + layer * floats, at.bottom - layer * (not floats)
            plan.fit_range = max(low, inner), min(high, outer)
        if not settings.s_range:
            wider = max((signal.median + 6 * width) / np.abs(plan.s).max(), 1)
            plan.s = wider * _with_points(plan.s, settings.s_points or _S_POINTS)
    plan.model = Steps(model.rotor, model.conditions)
    plan.held = set(at.names)


_MODELS = {"bimodal": _bimodal, "size-shape": _size_shape, "discrete": _discrete, "ls-g": _steps}


def change_model(plan: Plan, best: Refined, progress: Progress) -> Refined:
    """Fit the model of the settings, starting from the best c(s)."""
    name, trial = plan.settings.model, best.trial
    if name == "cs":
        return best
    progress(f"Fitting the {name} model")
    _MODELS[name](plan, trial)
    tolerance = TOLERANCE
    if name == "size-shape":
        # These steps are costly, so none is taken that stays within the parameters' error bars.
        inflation = noise_inflation(trial.data.points, trial.residuals(trial.amounts))
        tolerance = (2 * inflation) ** 2 / trial.data.offsets.degrees_of_freedom
    found = refine_plan(plan, plan.trial(), tolerance, lambda line: progress(f"Refining: {line}"))
    return found._replace(steps=best.steps + found.steps)
