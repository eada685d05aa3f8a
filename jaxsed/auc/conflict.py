"""Whether the data contradict a prior, and where.

A prior's baseline leaves room for species far from its peaks, so those are no conflict. What a
peak claims is that it is there, and that the signal in its neighbourhood lies on it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.priors import Expected
from jaxsed.auc.resampling import Experiment, Fits

_LEVEL, _RESAMPLES = 0.01, 199
#: A peak's neighbourhood, and the least distance of another species, in resolutions of the axis.
_NEAR, _APART = 2.0, 0.7
#: Less of a neighbourhood's signal than this beside the peak is an impurity, not a conflict.
_MISPLACED = 0.1
#: A peak is missing if removing it raises chi2 by less than the first, while giving it the second
#: as its share of the signal raises chi2 by more than _EXCLUDED. Next to another peak, noise moves
#: more signal to it, and nobody expects a mere trace there.
_ALONE, _CROWDED = (2.7, 0.02), (6.6, 0.1)
_EXCLUDED = 9.0
#: How far the mean of an approximate peak may be off, as a share of it.
_APPROXIMATE = 0.04


class Conflict(NamedTuple):
    #: of the hypothesis that the signal near the prior's peaks lies on them
    p_value: float | None
    sentences: list[str]


class _Claim(NamedTuple):
    """One peak of the prior, on its axis."""

    peak: Expected
    axis: Axis
    core: NDArray  # the points above half its height
    near: NDArray
    claimed: NDArray  # the near points whose signal should lie on it
    shapes: NDArray  # the peak itself, and moved to either end of its core


def _claim(peak: Expected, axis: Axis, amounts: NDArray) -> _Claim:
    grid, height = axis.grid, peak.amounts(axis) / axis.weights
    core = (height >= height.max() / 2) | (
        np.abs(grid - peak.centre) < 1.2 * axis.step(peak.centre)
    )
    distance = np.abs(grid[:, None] - grid[core]).min(axis=1)
    distance /= np.interp(peak.centre, grid, axis.resolution)
    near = claimed = distance <= _NEAR
    if peak.named and not peak.approximate:
        # One side may hold a species that the user did not name. Broadening needs both sides.
        sides = [near & (distance > _APART) & (sign * (grid - peak.centre) > 0) for sign in (1, -1)]
        claimed = near & ~max(sides, key=lambda side: amounts[side].sum())
    shifts = peak.deviation * np.array([0, -1.2, 1.2])
    shapes = [
        axis.spread(peak.positions + shift, peak.areas / peak.areas.sum()) for shift in shifts
    ]
    return _Claim(peak, axis, core, near, claimed, np.array(shapes))


class _Test:
    """The experiment, with each peak's shapes as further unknowns."""

    def __init__(self, inversion: Inversion, plain: Experiment, claims: list[_Claim]) -> None:
        self.inversion, self.claims = inversion, claims
        blocks: list[NDArray] = [np.zeros((0, inversion.size))]
        for claim in claims:
            others = np.eye(inversion.size // len(claim.core))
            pair = (claim.shapes, others) if claim.peak.on_ff0 else (others, claim.shapes)
            blocks.append(np.kron(*pair))
        self.shapes = np.vstack(blocks)
        self.owner = np.repeat(np.arange(-1, len(claims)), [len(block) for block in blocks])
        free = np.append(plain.free, np.ones(len(self.owner), bool))
        self.experiment = Experiment(
            np.vstack([plain.kernel, self.shapes @ plain.kernel]), plain.data, free, tolerance=0.0
        )

    def beside(self, claim: _Claim) -> NDArray:
        """The points of its axis that are near this peak, and on none."""
        cores = [other.core for other in self.claims if other.axis is claim.axis]
        return claim.claimed & ~np.any(cores, axis=0)

    def without(self, zones: list[tuple[Axis, NDArray]]) -> NDArray:
        """The unknowns that stay free when these points are emptied."""
        held = np.any([self.inversion.along(*zone) for zone in zones], axis=0)
        # A shape along one axis is still bound by what is emptied along the other.
        return np.append(~held, self.shapes @ held < 0.9 * self.shapes.sum(axis=1))

    def on_peaks(self, claims: list[_Claim]) -> NDArray:
        return self.without([(claim.axis, self.beside(claim)) for claim in claims])

    def fit(self, start: NDArray, free: NDArray, less: NDArray | float = 0.0) -> Fits:
        return self.experiment.fit_one(self.experiment.data - less, start, free)


def _misplaced(test: _Test, claim: _Claim, best: NDArray) -> str | None:
    axis, amounts = claim.axis, test.inversion.onto(claim.axis, best)
    beside = amounts * test.beside(claim)
    local = beside.sum() + amounts @ claim.core
    if beside.sum() <= _MISPLACED * max(local, _MISPLACED * amounts.sum()):
        return None
    sides = [
        beside * side for side in (axis.grid < claim.peak.centre, axis.grid > claim.peak.centre)
    ]
    places = [
        f"{side.sum() / local:.0%} at {axis.words(float(f'{side @ axis.grid / side.sum():.3g}'))}"
        for side in sides
        if side.sum() > _MISPLACED / 2 * local
    ]
    return (
        f"The prior expects a peak at {axis.words(claim.peak.centre)}, but of the signal near "
        f"there the data put {' and '.join(places)}."
    )


def _is_missing(test: _Test, number: int, null: Fits, total: float) -> bool:
    claim, free = test.claims[number], test.on_peaks(test.claims)
    rivals = [o.core for o in test.claims if o is not claim and o.axis is claim.axis]
    unseen, present = _CROWDED if any((core & claim.near).any() for core in rivals) else _ALONE
    others = np.append(np.ones(test.inversion.size, bool), test.owner != number)
    emptied = free & others & test.without([(claim.axis, claim.core)])
    if test.fit(null.x, emptied).chi2 - null.chi2 > unseen:
        return False
    own = test.experiment.kernel[~others]
    # Of several shapes, the one that the data would notice least.
    trials = test.experiment.fit(test.experiment.data - present * total * own, null.x, free)
    return bool(trials.chi2.min() - null.chi2 > _EXCLUDED)


def _shifted(test: _Test, claim: _Claim, resampled: NDArray, total: float) -> str | None:
    """Whether the signal that is closest to an approximate peak has another mean than it has."""
    axis, centre = claim.axis, claim.peak.centre
    rivals = [other.peak.centre for other in test.claims if other.axis is axis]
    closest = np.abs(axis.grid - centre) <= np.abs(axis.grid[:, None] - rivals).min(axis=1)
    amounts = test.inversion.onto(axis, resampled) * (claim.near & closest)
    signal, start = amounts.sum(axis=1), f"The prior expects a boundary at {axis.words(centre)}"
    if np.quantile(signal, 1 - _LEVEL) < _ALONE[1] * total:
        return f"{start}, but the data show none there."
    means = amounts @ axis.grid / (signal + 1e-300)
    low, middle, high = np.quantile(means, [_LEVEL / 2, 0.5, 1 - _LEVEL / 2])
    if max(low - centre, centre - high) > _APPROXIMATE * abs(centre):
        return f"{start}, but the data put it at {axis.words(float(f'{middle:.3g}'))}."
    return None


def find_conflict(
    inversion: Inversion,
    experiment: Experiment,
    best: Fits,
    expected: list[Expected],
    total: float,
    rng: np.random.Generator,
) -> Conflict:
    """A likelihood-ratio test, with its distribution from resampled fits."""
    axes = [(inversion.shapes if peak.on_ff0 else None) or inversion.axis for peak in expected]
    claims = [
        _claim(peak, axis, inversion.onto(axis, best.x))
        for peak, axis in zip(expected, axes, strict=True)
        if (peak.amounts(axis) / axis.weights).max() > 1
    ]
    if not claims:
        return Conflict(None, [])
    test = _Test(inversion, experiment, claims)
    if approximate := [claim for claim in claims if claim.peak.approximate]:
        resampled = experiment.fit(experiment.draw(best.x, _RESAMPLES, rng), best.x).x
        shifts = (_shifted(test, c, resampled, total) for c in approximate if c.peak.named)
        # What is near an approximate peak need not lie on it, so no other peak can be judged.
        return Conflict(None, list(filter(None, shifts)))
    start, on_peaks = np.pad(best.x, (0, len(test.owner))), test.on_peaks(claims)
    null = test.fit(start, on_peaks)

    said = {
        n: words for n, claim in enumerate(claims) if (words := _misplaced(test, claim, best.x))
    }
    p_value = 1.0
    if said:
        rise = test.fit(start, test.on_peaks([claims[n] for n in said])).chi2 - best.chi2
        data = test.experiment.draw(null.x, _RESAMPLES, rng)
        held, loose = (test.experiment.fit(data, null.x, free).chi2 for free in (on_peaks, True))
        p_value = (1 + np.count_nonzero(held - loose >= rise - 1e-3)) / (1 + _RESAMPLES)
    sentences = list(said.values()) if p_value < _LEVEL else []
    for number, claim in enumerate(claims):
        if claim.peak.named and not sentences and _is_missing(test, number, null, total):
            sentences.append(
                f"The prior expects a peak at {claim.axis.words(claim.peak.centre)}, but the data "
                "show nothing there. What the distribution has there comes from the prior."
            )
    return Conflict(float(p_value), sentences)
