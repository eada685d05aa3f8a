"""A meniscus too faint to see in any scan, found from the fit: air holds no signal at any speed."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from jaxsed.se.masses import single_species, tolerance
from jaxsed.se.model import MENISCUS, Problem, Trial, refine

_STEP_CM, _LEAST_CM = 0.005, 0.02
#: A change of chi2 by so many variances tells air from solution.
_SIGNIFICANT = 4.0
_MASSES = 12


class _WithAir(Problem):
    """The fitted radii may begin before the meniscus."""

    def profiles(self, masses: NDArray, at: NDArray) -> NDArray:
        menisci = at[MENISCUS] + self.geometry.shifts[self.points.scan]
        return super().profiles(masses, at) * (self.points.radius >= menisci)


def hidden_meniscus(single: Trial, best: Trial) -> float | None:
    """At the lowest speed, if air improves on the best mixture or lets one species equal it."""
    problem, radii = best.problem, best.problem.points.radius
    places = np.arange(radii.min() + _LEAST_CM, radii.min() + 0.6 * np.ptp(radii), _STEP_CM)
    if not len(places):
        return None
    own = {field.name: getattr(problem, field.name) for field in dataclasses.fields(problem)}
    airy, masses = _WithAir(**own), np.geomspace(best.masses[0], best.masses[-1], _MASSES)
    starts = np.tile(best.at, (len(places), 1))
    starts[:, MENISCUS] = places
    start = min(starts, key=lambda at: Trial(airy, masses, at).chi2)
    place, margin = float(start[MENISCUS]), _SIGNIFICANT * best.variance
    held = problem.geometry._replace(meniscus=place, meniscus_limits=(place, place))
    airy = airy.changed(geometry=held)
    if refine(airy, best.masses, start).trial.chi2 < best.chi2 - margin:
        return place
    allowed = min(best.chi2 + tolerance(best), single.chi2 - margin)
    return place if single_species(airy).trial.chi2 < allowed else None
