"""c(M), or its one species, for a column whose geometry and baseline terms are settled."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc import intervals, priors
from jaxsed.auc.analysis import Analysis, analyse, plain_values
from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.se import masses
from jaxsed.se.model import MASS, Refined, Trial, scales, unscaled
from jaxsed.se.survey import Survey
from jaxsed.settings.se import EquilibriumFit
from jaxsed.solvers import NormalEquations

_POINTS = 100
#: An automatic grid reaches this factor beyond the masses that the data or the priors call for.
_MARGIN = 1.5
#: Over a wider ratio of masses than this, an even grid is too coarse at its light end.
_WIDEST_EVEN = 20.0
#: Masses that differ by less than this share look like one.
_RESOLUTION = 0.15
#: The least noise, as a share of the data's swing.
_QUIETEST = 1e-3


class Distribution(NamedTuple):
    axis: Axis
    #: the unregularised fit
    best: Refined
    analysis: Analysis

    @property
    def profile(self) -> NDArray:
        """The fit at each point, without its baseline."""
        profiles = self.best.trial.profiles
        return self.analysis.amounts[-len(profiles) :] @ profiles


def _axis(survey: Survey, settings: EquilibriumFit, expected: list[priors.Expected]) -> Axis:
    window, count = survey.window.trial, settings.mass_points or _POINTS
    if settings.mass_range:
        grid = np.linspace(*settings.mass_range, count)
    else:
        lightest, heaviest = masses.visible(survey.problem, window.at)
        own = window.masses[[0, -1]]
        ends = [*own, max(own[0] / _MARGIN, lightest), min(own[1] * _MARGIN, heaviest)]
        centres = [peak.centre for peak in expected if peak.named]
        # A prior on masses that the run cannot see stays off the grid, and is refused.
        centres = [centre for centre in centres if lightest <= centre <= heaviest]
        ends += [centre * factor for centre in centres for factor in (1 / _MARGIN, _MARGIN)]
        spacing = np.linspace if max(ends) < _WIDEST_EVEN * min(ends) else np.geomspace
        grid = spacing(min(ends), max(ends), count)
    light = survey.average.value / 3
    return Axis("molar_mass_kda", "kDa", grid, _RESOLUTION * grid, unresolved_below=light)


def _inversion(axis: Axis, best: Refined) -> Inversion:
    trial, free = best.trial, best.free
    zero = len(axis.grid) - len(trial.masses)  # a mass of 0 is no more than a baseline
    rows = np.pad(np.vstack([trial.kernel, trial.slopes(free)]), [(zero, 0), (0, 0)])
    data, spare = trial.problem.data, trial.problem.degrees_of_freedom - len(free)
    # Data without noise are regularised as if they had a trace of it.
    total = trial.problem.total + max(_QUIETEST**2 * trial.problem.total - trial.chi2, 0.0)
    on_host: Any = rows @ rows.T, rows @ data, total
    return Inversion(
        axis=axis,
        joint=NormalEquations(*on_host),
        best=np.pad(trial.amounts, (zero, 0)),
        degrees_of_freedom=max(spare, 1),
        scales=scales(len(trial.at))[free],
        inflation=trial.inflation,
    )


def _one_species(axis: Axis, single: Refined, settings: EquilibriumFit) -> Analysis:
    """Shown on the grid as the narrowest peak with its signal and mass."""
    trial, estimate = single.trial, masses.single_estimate(single)
    mass, signal = np.clip([estimate.value], *axis.grid[[0, -1]]), trial.amounts
    c = axis.spread(mass, signal) / axis.weights
    ends = mass[0] + axis.step(mass[0]) * np.array([-2, 2])
    row = intervals.integral(axis.name, (max(ends[0], 0), ends[1]), signal[None], mass, signal)
    row |= estimate.named(axis.name)
    values = plain_values(settings, c) | {
        "regularization": "none",
        "resamples": 0,
        "noise_inflation": trial.inflation,
        "total_signal": float(signal[0]),
        "peak_rows": [row] if signal.any() else [],
        "range_rows": [],
        "overall": dict(row),
    }
    return Analysis(amounts=signal, flat=signal, converged=True, warnings=[], values=values)


def distribution(
    survey: Survey, settings: EquilibriumFit, expected: list[priors.Expected]
) -> Distribution:
    axis = _axis(survey, settings, expected)
    if settings.model == "single":
        single = masses.single_species(survey.problem, settings.mass_range)
        return Distribution(axis, single, _one_species(axis, single, settings))
    # The column's ends are those of the simplest fit. Masses that the data do not call for would
    # pull the bottom about.
    simplest = survey.simplest
    trial = Trial(survey.problem, axis.grid[axis.grid > 0], unscaled(simplest.trial.at))
    best = Refined(trial, simplest.free[simplest.free != MASS], simplest.converged)
    return Distribution(axis, best, analyse(_inversion(axis, best), settings, expected))
