"""A velocity fit as the problem that `jaxsed.auc` regularises and resamples."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc import priors
from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.residuals import noise_inflation
from jaxsed.settings.priors import Prior
from jaxsed.settings.reactions import GilbertPrior
from jaxsed.sv import gilbert, grids
from jaxsed.sv.model import SizeShape
from jaxsed.sv.plan import Plan
from jaxsed.sv.trial import Trial, part

_SLOW = 0.15  # of the column: what moves less than this in the whole run forms no boundary
_FF0_RESOLUTION = 0.15  # of f/f0


def expectations(given: Iterable[Prior]) -> list[priors.Expected]:
    found = []
    for prior in given:
        if isinstance(prior, GilbertPrior):
            peaks = priors.boundaries(str(prior), gilbert.boundaries(prior), prior.fold)
            found += [peak._replace(approximate=True) for peak in peaks]
        else:
            found += priors.expectations([prior], "s")
    return found


def s_axis(trial: Trial, s: NDArray) -> Axis:
    model, at = trial.model, trial.at
    slow = _SLOW * grids.crossing_s(model, at, -1)
    return Axis("s", "S", s, grids.boundary_width(model, at, s), slow)


def loose(plan: Plan) -> NDArray:
    """Marks the parameters that other noise would have moved."""
    return plan.limits.free & ~plan.limits.reached(plan.at)


def invert(plan: Plan, trial: Trial) -> Inversion:
    count, varied, shapes = len(trial.amounts), loose(plan), None
    if isinstance(trial.model, SizeShape):
        shapes = Axis("ff0", "", trial.model.shapes, _FF0_RESOLUTION * trial.model.shapes)
    rows = np.flatnonzero(np.append(np.ones(count, bool), varied))
    return Inversion(
        axis=s_axis(trial, trial.s),
        joint=part(trial.joint(plan.limits.free), rows),
        best=trial.amounts,
        degrees_of_freedom=trial.data.offsets.degrees_of_freedom,
        # The refinement holds the bottom near its start unless the data insist.
        scales=(trial.at.scales * np.where(trial.at.names == "bottom", 0.1, 1))[varied],
        inflation=noise_inflation(trial.data.points, trial.residuals(trial.amounts)),
        precision=1e-7 * np.abs(plan.points.signal).max(),
        shapes=shapes,
    )
