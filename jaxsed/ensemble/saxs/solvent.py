"""The fit of c1, c2, a scale and a background, to one structure or to a mixture of them."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, nnls

from jaxsed._core.blocking import serial_blas
from jaxsed.ensemble.saxs.model import Scatterer, partials_at
from jaxsed.ensemble.saxs.sizes import in_angstroms
from jaxsed.io.curves import Curve
from jaxsed.kernels.debye import combine_partials, solvent_factor
from jaxsed.settings.saxs import SaxsPrediction

_C1_LIMITS = (0.99, 1.05)
#: A mixture has less room, since a denser layer can stand in for more extended conformers.
_C2_LIMITS, _MIXTURE_C2_LIMITS = (-2.0, 4.0), (-0.5, 2.0)


class Mixture(NamedTuple):
    c1: float
    c2: float
    #: [conformer, q], in electrons squared
    profiles: NDArray
    weights: NDArray
    background: float
    #: measured less fitted, over the errors
    residuals: NDArray

    @property
    def chi2(self) -> float:
        return float(np.mean(self.residuals**2))


class Problem:
    """A curve, brought to 1/A, and the partial profiles of some conformers at its q."""

    def __init__(
        self, curve: Curve, scatterer: Scatterer, xyz: NDArray, settings: SaxsPrediction
    ) -> None:
        self.settings, self._radius = settings, scatterer.mean_radius
        self._distributions = scatterer.distributions(xyz)
        self.curve, self.unit = in_angstroms(curve, settings, self.mean_profile, scatterer.label)
        self.partials = partials_at(self._distributions, self.curve.q)
        self._limits = {"c1": _C1_LIMITS, "c2": _MIXTURE_C2_LIMITS if len(xyz) > 1 else _C2_LIMITS}
        self.free = [name for name in self._limits if getattr(settings, name) is None]

    def mean_profile(self, q: NDArray, c1: float = 1, c2: float = 0) -> NDArray:
        (partials,) = partials_at(self._distributions.mean(axis=0, keepdims=True), q)
        return combine_partials(partials, solvent_factor(q, c1, self._radius), c2)

    def mix(self, c1: float, c2: float, *, background: bool) -> Mixture:
        """The best non-negative weights at one c1 and c2."""
        curve = self.curve
        profiles = combine_partials(self.partials, solvent_factor(curve.q, c1, self._radius), c2)
        system = np.vstack([profiles, curve.intensity]) / curve.errors
        constant = 1 / curve.errors
        levels = system @ constant / (constant @ constant) * background
        system -= np.outer(levels, constant)
        norms = np.linalg.norm(system[:-1], axis=1)
        weights = nnls(system[:-1].T / norms, system[-1], maxiter=100 * len(system))[0] / norms
        level = float(levels[-1] - weights @ levels[:-1])
        return Mixture(c1, c2, profiles, weights, level, system[-1] - weights @ system[:-1])

    @serial_blas()
    def fit(self, *, background: bool) -> Mixture:
        """The best of a grid over the limits, refined."""
        low, high = np.reshape([self._limits[name] for name in self.free], (-1, 2)).T

        def at(x: NDArray) -> Mixture:
            values: dict[str, Any] = {"c1": self.settings.c1, "c2": self.settings.c2}
            values |= zip(self.free, (low + x * (high - low)).tolist(), strict=True)
            return self.mix(**values, background=background)

        grid = np.array(list(itertools.product(np.linspace(0.05, 0.95, 6), repeat=len(low))))
        start = min(grid, key=lambda x: at(x).chi2)
        if not self.free:
            return at(start)
        size = np.linalg.norm(at(start).residuals) or 1.0
        found = least_squares(lambda x: at(x).residuals / size, start, bounds=(0, 1)).x
        return at(np.where(np.abs(found - found.round()) < 1e-5, found.round(), found))

    def at_limits(self, best: Mixture) -> list[str]:
        return [
            f"{name} stopped at its limit of {limit:g}. The model may not match the sample of "
            f"{self.curve.label}, or the buffer may be subtracted wrongly."
            for name in self.free
            for limit in self._limits[name]
            if abs(getattr(best, name) - limit) < 1e-6
        ]
