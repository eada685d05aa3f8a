"""Priors on a grid: a flat baseline of 1, and peaks on top of it."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.auc.axis import Axis, quadrature_weights
from jaxsed.auc.peaks import Peak, valleys
from jaxsed.auc.result import peaks_as_prior
from jaxsed.io import distributions, store
from jaxsed.settings.priors import DeltaPrior, FilePrior, GaussianPrior, Prior, TablePrior

#: The baseline of a table is its lowest value, but no less than this share of its highest.
_LOWEST = 1e-3
#: Delta peaks together have this many times the baseline's area.
_DELTA_FOLD = 100.0
_OPTIONS = {
    "s": "--s-range",
    "molar_mass_kda": "--mass-range",
    "ff0": "--ff0-range",
    "radius_nm": "--radius-range",
}


class Expected(NamedTuple):
    """One peak of a prior, as points whose areas are in units of the baseline."""

    source: str
    positions: NDArray
    areas: NDArray
    #: a peak too narrow for the grid still rises this far above the baseline
    fold: float = 0.0
    #: whether the areas are multiples of the whole baseline's area
    relative: bool = False
    on_ff0: bool = False
    #: whether the user named it, so that it has to lie on the grid and be found in the data
    named: bool = True
    #: whether it is true to the mean position of its signal, but not to the shape
    approximate: bool = False

    @property
    def centre(self) -> float:
        return float(np.average(self.positions, weights=self.areas))

    @property
    def deviation(self) -> float:
        return float(np.average((self.positions - self.centre) ** 2, weights=self.areas) ** 0.5)

    def amounts(self, axis: Axis) -> NDArray:
        areas = self.areas * (np.ptp(axis.grid) if self.relative else 1)
        least = self.fold * axis.step(self.centre)
        return axis.spread(self.positions, areas * max(1, least / areas.sum()))


def _gaussians(prior: GaussianPrior) -> list[Expected]:
    x = np.linspace(-4, 4, 2001)
    bell = np.exp(-(x**2)) * (x[1] - x[0])
    on_ff0 = prior.axis == "ff0"
    return [
        Expected(str(prior), at + width * x, fold * max(width, 1e-30) * bell, fold, on_ff0=on_ff0)
        for at, width, fold in prior.peaks
    ]


def _read(prior: FilePrior) -> TablePrior:
    if store.find(prior.path) is None:
        return TablePrior(*distributions.read_distribution(prior.path), str(prior))
    values = store.read(prior.path).values
    name = "s" if "s" in values else "molar_mass_kda"
    if not {name, "c", "peak_rows"} <= values.keys():
        raise InputError(f"The result in {prior.path} holds no distribution to use as a prior.")
    return peaks_as_prior(name, values[name], values["c"], values["peak_rows"], str(prior))


def _checked(prior: TablePrior, quantity: str) -> tuple[NDArray, NDArray]:
    x, p = np.asarray(prior.positions, float), np.asarray(prior.density, float)
    if prior.quantity not in (None, quantity):
        fault = f"is a distribution of {prior.quantity}, and this fit is of {quantity}"
    elif x.ndim != 1 or x.shape != p.shape or len(x) < 2:
        fault = "is empty: it needs at least two positions, each with one value"
    elif not np.isfinite([x, p]).all():
        fault = "has missing or infinite values"
    elif p.min() < 0:
        fault = f"is negative ({p.min():g} at {x[p.argmin()]:g}), which no expectation can be"
    elif not p.any():
        fault = "is empty: all of its values are 0"
    elif len(np.unique(x)) < len(x):
        fault = "gives the same position twice"
    else:
        return np.sort(x), p[np.argsort(x)]
    raise InputError(f"The prior {prior} {fault}. Correct it, or leave --prior out.")


def _table(prior: TablePrior, quantity: str) -> list[Expected]:
    x, p = _checked(prior, quantity)
    excess = np.maximum(p / max(p.min(), _LOWEST * p.max()) - 1, 0)
    total, found = excess @ quadrature_weights(x), []
    # Ripples this low are no peaks of their own.
    for first, last in pairwise(valleys(np.maximum(excess, 1))):
        fine = np.union1d(np.linspace(x[first], x[last], 2001), x[first : last + 1])
        areas = np.interp(fine, x, excess) * quadrature_weights(fine)
        if areas.any():
            found.append(Expected(str(prior), fine, areas, named=areas.sum() > 0.1 * total))
    return found or [Expected(str(prior), x, 1e-30 * quadrature_weights(x), named=False)]


def boundaries(source: str, parts: list[tuple[NDArray, NDArray]], fold: float) -> list[Expected]:
    """Peaks from positions and signals, with ``fold`` times the baseline's area among them."""
    total = sum(signal.sum() for _, signal in parts)
    return [
        Expected(source, at, fold * signal / total, relative=True, named=signal.sum() > 0.1 * total)
        for at, signal in parts
    ]


def deltas(peaks: list[Peak]) -> list[Expected]:
    parts = [(np.array([peak.mean]), np.array([peak.signal])) for peak in peaks]
    return [peak._replace(named=False) for peak in boundaries("delta", parts, _DELTA_FOLD)]


def expectations(priors: Iterable[Prior], quantity: str) -> list[Expected]:
    """Read and check the priors. Delta peaks have to wait for a first analysis."""
    found = []
    for prior in priors:
        if isinstance(prior, GaussianPrior):
            found += _gaussians(prior)
        elif isinstance(prior, FilePrior | TablePrior):
            found += _table(_read(prior) if isinstance(prior, FilePrior) else prior, quantity)
        elif not isinstance(prior, DeltaPrior):
            raise InputError(f"The prior {prior} describes sedimentation velocity. Leave it out.")
    return found


def check_inside(expected: list[Expected], axis: Axis) -> None:
    """Every named peak has to lie on the grid, and something of every prior."""
    low, high = axis.grid[[0, -1]]
    own = [peak for peak in expected if peak.on_ff0 == (axis.name == "ff0")]
    seen = {peak.source for peak in own if peak.amounts(axis).any()}
    for peak in own:
        if peak.source not in seen or (peak.named and not low <= round(peak.centre, 9) <= high):
            raise InputError(
                f"The prior {peak.source} expects signal at {axis.words(peak.centre)}, outside "
                f"the grid ({axis.words(low, high)}). Correct it, or widen {_OPTIONS[axis.name]}."
            )


def density(expected: list[Expected], axis: Axis) -> NDArray:
    """The prior along one axis, over its baseline."""
    own = (peak.amounts(axis) for peak in expected if peak.on_ff0 == (axis.name == "ff0"))
    return 1 + sum(own, np.zeros(len(axis.grid))) / axis.weights
