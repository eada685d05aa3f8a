"""Everything that is decided about one column at one wavelength before c(M) is fitted."""

from typing import NamedTuple

import numpy as np

from jaxsed._core.errors import InputError
from jaxsed.auc import outliers
from jaxsed.auc.columns import Stretch
from jaxsed.auc.conditions import Conditions
from jaxsed.auc.points import Points
from jaxsed.auc.residuals import runs_z
from jaxsed.io.grouping import by_speed
from jaxsed.io.scans import Scan, Scans
from jaxsed.se import approach, masses, physics
from jaxsed.se.air import hidden_meniscus
from jaxsed.se.geometry import locate
from jaxsed.se.model import Problem, Refined, Trial
from jaxsed.settings.se import EquilibriumFit

_FEWEST_POINTS = 8
#: A further term is fitted unasked only if it lowers the variance to this share.
_WORTHWHILE = 0.8
_USUAL_FF0 = 1.4
#: For the stretch of the rotor, which a faint meniscus does not show.
_CLEARANCE_CM = 0.01
#: Signal-to-noise ratios: the least that is a gradient at all, and one that fixes a mass well.
FAINTEST, _CLEAR = 8.0, 150.0


class Speed(NamedTuple):
    scans: list[Scan]
    approach: approach.Approach
    used: bool


class Survey(NamedTuple):
    scans: Scans
    #: the column's number, and how many the cell has
    column: int
    columns: int
    speeds: list[Speed]
    single: Refined
    widest: Refined
    #: the fit of the fewest octaves that describe the data
    window: Refined
    #: whether one species describes the data as well as any mixture does
    homogeneous: bool
    average: masses.Estimate
    spikes: int
    #: the terms that the data called for: ti, ri or loading
    added: list[str]

    @property
    def problem(self) -> Problem:
        return self.window.trial.problem

    @property
    def simplest(self) -> Refined:
        """The fit that gives the weight average."""
        return self.single if self.homogeneous else self.window

    @property
    def merit(self) -> tuple[bool, float]:
        """A clear signal that needed no further term comes first, and then the clearest."""
        return self.signal_to_noise > _CLEAR and not self.added, self.signal_to_noise

    @property
    def signal_to_noise(self) -> float:
        """The fitted gradient, as a whole, over what is left unexplained."""
        trial = self.widest.trial
        explained = max(self.problem.total - trial.chi2, 0.0)
        return float(np.sqrt(explained / trial.variance) / trial.inflation)


def _problem(
    speeds: list[list[Scan]],
    column: Stretch,
    signal_type: str,
    sample: Conditions,
    settings: EquilibriumFit,
) -> Problem:
    geometry = locate(speeds, column, signal_type, settings)
    points = Points.of(Scans(scans=tuple(same[-1] for same in speeds), signal_type=signal_type))
    low, high = geometry.ranges[points.scan].T
    points = points.where((points.radius >= low - 1e-6) & (points.radius <= high + 1e-6))
    counts = np.bincount(points.scan, minlength=len(speeds))
    if counts.min() < _FEWEST_POINTS:
        worst = int(counts.argmin())
        scan, (low, high) = speeds[worst][-1], geometry.ranges[worst]
        raise InputError(
            f"Scan {scan.number} ({scan.rpm:,.0f} rpm) has {counts.min()} readings between "
            f"{low:.3f} and {high:.3f} cm, and a fit needs {_FEWEST_POINTS}. Check --fit-range, "
            "--meniscus and --bottom, or leave that speed out with --speeds."
        )
    usual = {"interference": ("ri",), "pseudo-absorbance": ("ti", "ri")}.get(signal_type, ())
    noise = usual if settings.chooses_noise else settings.noise or ()
    if "ti" in noise and len(speeds) < 2:
        raise InputError(
            "Time-invariant noise can only be told from the profile with two or more speeds. "
            "Add a speed, or give --noise none."
        )
    return Problem(
        conditions=sample,
        rpm=np.array([same[-1].rpm for same in speeds]),
        geometry=geometry,
        points=points,
        noise=noise,
        conserved=settings.loading != "free",
        baseline=settings.baseline,
        max_iterations=settings.max_iterations,
    )


def _solve(problem: Problem) -> tuple[Refined, Refined]:
    single = masses.single_species(problem)
    return single, masses.every_mass(single.trial)


def _check_direction(trial: Trial) -> None:
    """Before further terms are tried, since time-invariant noise could hide the contradiction."""
    opposite = -np.geomspace(*masses.visible(trial.problem, trial.at), 32)
    if Trial(trial.problem, opposite, trial.problem.start).chi2 < trial.chi2 / 4:
        ends = (
            ("meniscus", "sink") if trial.problem.conditions.buoyancy > 0 else ("bottom", "float")
        )
        raise InputError(
            "The signal rises toward the {}, but --vbar and --density make the sample {}. Correct "
            "them, or check that sample and reference were not swapped.".format(*ends)
        )


def _visit(same: list[Scan], scans: Scans) -> tuple[list[Scan], float]:
    """The scans since the rotor last came to this speed, and roughly when it did."""
    own = {id(scan) for scan in same}
    before = [s.seconds for s in scans if id(s) not in own and s.seconds < same[-1].seconds]
    since = max(before, default=0.0)
    return [scan for scan in same if scan.seconds >= since], since


def _judge(speeds: list[list[Scan]], scans: Scans, single: Trial) -> list[approach.Approach]:
    problem, found = single.problem, []
    points, mass = problem.points, np.array([single.mean_kda])
    for step, same in enumerate(speeds):
        own, column = points.scan == step, problem.column(single.at, step)
        shape = single.profiles[0, own] - single.profiles[0, own].mean()
        # This scan's own size, since a speed that is off equilibrium fits the others badly.
        shape = shape * (shape @ points.signal[own]) / (shape @ shape + 1e-300)
        pace = physics.relaxation_s(problem.conditions, mass, _USUAL_FF0, column, same[-1].rpm)
        found.append(approach.judge(*_visit(same, scans), points.radius[own], shape, pace[0]))
    return found


def _relaxed(trial: Trial, settings: EquilibriumFit) -> dict[str, Problem]:
    """The problems with one more term, if the residuals hold more than noise."""
    problem, found = trial.problem, {}
    patterned = trial.inflation > 1.3 or runs_z(trial.residuals) > 3 or trial.loses_signal
    if len(problem.rpm) < 2 or not patterned or trial.chi2 < 1e-6 * problem.total:
        return found
    for term in ("ri", "ti") if settings.chooses_noise else ():
        if term not in problem.noise:
            found[term] = problem.changed(noise=(*problem.noise, term))
    if settings.loading is None and problem.conserved:
        found["loading"] = problem.changed(conserved=False)
    # A baseline for each radius and a loading for each speed would together fit almost anything.
    return {
        term: p for term, p in found.items() if p.conserved or "ti" not in p.noise or term == "ri"
    }


def _next_term(trial: Trial, settings: EquilibriumFit) -> tuple[str, Refined, Refined] | None:
    """The further term that helps most, with its fits, if any is worthwhile."""
    found = []
    for term, problem in _relaxed(trial, settings).items():
        single, widest = _solve(problem)
        needed = term == "loading" and trial.loses_signal
        if widest.trial.variance < _WORTHWHILE * trial.variance or (
            needed and widest.trial.chi2 < trial.chi2 - masses.tolerance(widest.trial)
        ):
            found.append((term, single, widest))
    return min(found, key=lambda option: option[2].trial.variance, default=None)


def _without_outliers(trial: Trial, settings: EquilibriumFit) -> tuple[Points, int]:
    """The points less spikes, and less ends that fit far worse than the rest."""
    points = trial.problem.points
    if settings.keep_outliers:
        return points, 0
    spikes = outliers.spikes(points, trial.residuals)
    calm = points.where(~spikes)
    if not settings.fit_range:
        floor = 0.005 * float(np.std(trial.problem.data))
        calm = calm.within(*outliers.clean_range(calm, trial.residuals[~spikes], floor))
    enough = np.bincount(calm.scan, minlength=len(trial.problem.rpm)).min() >= _FEWEST_POINTS
    return (calm, int(spikes.sum())) if enough else (points, 0)


def survey(
    scans: Scans,
    place: tuple[int, int],
    column: Stretch,
    sample: Conditions,
    settings: EquilibriumFit,
) -> Survey:
    speeds = by_speed(scans)
    problem = _problem(speeds, column, scans.signal_type, sample, settings)
    single, widest = _solve(problem)
    _check_direction(widest.trial)
    verdicts = _judge(speeds, scans, single.trial)
    used = [not verdict.far or settings.keep_unsettled for verdict in verdicts]
    if sum(used) < 1 + ("ti" in problem.noise):
        used = [True] * len(speeds)
    if not all(used):
        settled = [same for same, kept in zip(speeds, used, strict=True) if kept]
        single, widest = _solve(_problem(settled, column, scans.signal_type, sample, settings))

    points, spikes = _without_outliers(widest.trial, settings)
    if len(points.signal) < len(widest.trial.residuals):
        single, widest = _solve(widest.trial.problem.changed(points=points))
    added = []
    while better := _next_term(widest.trial, settings):
        term, single, widest = better
        added.append(term)
    left_open = not settings.fit_range and "meniscus" not in settings.fix
    unknown = left_open and problem.geometry.origins["meniscus"] == "assumed"
    if unknown and (found := hidden_meniscus(single.trial, widest.trial)):
        wet = column._replace(start=found + _CLEARANCE_CM, start_seen=False, meniscus=found)
        return survey(scans, place, wet, sample, settings)
    window = masses.narrowest_window(single.trial, widest)
    homogeneous = bool(single.trial.chi2 <= widest.trial.chi2 + masses.tolerance(widest.trial))
    return Survey(
        scans=scans,
        column=place[0],
        columns=place[1],
        speeds=list(map(Speed, speeds, verdicts, used)),
        single=single,
        widest=widest,
        window=window,
        homogeneous=homogeneous,
        average=masses.weight_average(single if homogeneous else window, widest),
        spikes=spikes,
        added=added,
    )
