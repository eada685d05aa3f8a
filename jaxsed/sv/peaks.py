"""Peaks of a distribution, and integrals over ranges of s."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed.sv import grids
from jaxsed.sv.model import Trial

_DEEPEST_SHOULDER = 0.85  # a valley above this share of the lower summit does not part two peaks
_RIPPLE, _SMALLEST_FRACTION = 0.005, 0.001  # of the total signal
_SLOW = 0.15  # of the column: what moves less than this in the whole run forms no boundary


def _valleys(c: NDArray) -> list[int]:
    """The ends of the grid, and the lowest point between each two distinct summits."""
    padded = np.pad(c, 1, constant_values=-1)
    summits = np.flatnonzero((c > padded[:-2]) & (c >= padded[2:]) & (c > 0)).tolist()
    while True:
        valleys = [a + int(np.argmin(c[a:b])) for a, b in pairwise(summits)]
        depths = c[valleys] / np.minimum(c[summits[:-1]], c[summits[1:]])
        if not valleys or depths.max() < _DEEPEST_SHOULDER:
            return [0, *valleys, len(c) - 1]
        pair = int(np.argmax(depths))
        del summits[pair + int(c[summits[pair]] >= c[summits[pair + 1]])]


_Part = tuple[float, float, float]  # lowest s, highest s, signal


def _tidy(parts: list[_Part]) -> list[_Part]:
    """Join each run of neighbouring ripples, and drop what is negligible even then."""
    total = sum(signal for *_, signal in parts)
    joined: list[_Part] = []
    after_ripple = False
    for low, high, signal in parts:
        ripple = signal < _RIPPLE * total
        if ripple and after_ripple and joined[-1][1] == low:
            low, _, before = joined.pop()
            signal += before
        joined.append((low, high, signal))
        after_ripple = ripple
    return [part for part in joined if part[2] >= _SMALLEST_FRACTION * total]


@dataclass(frozen=True)
class Distribution:
    """c(s) on the grid of a trial. Between grid points it is linear."""

    trial: Trial
    amounts: NDArray

    @property
    def c(self) -> NDArray:
        return self.amounts / grids.quadrature_weights(self.trial.s)

    def _share(self, low: float, high: float) -> NDArray:
        """How much of each species' amount lies between two values of s."""
        s = self.trial.s
        start, end = (np.clip((edge - s[:-1]) / np.diff(s), 0, 1) for edge in (low, high))
        upper = np.diff(s) * (end**2 - start**2) / 2
        lower = np.diff(s) * (end - start) - upper
        return (
            self.amounts * (np.append(lower, 0) + np.append(0, upper)) / grids.quadrature_weights(s)
        )

    def integral(self, low: float, high: float, total: float) -> dict[str, Any]:
        """A row of a table of peaks. What has no meaning is None."""
        conditions, ff0 = self.trial.model.conditions, self.trial.at.ff0
        amounts = self._share(low, high)
        signal = float(amounts.sum())
        s = float(amounts @ self.trial.s / signal) if signal > 0 else None
        converts = s is not None and s * conditions.buoyancy > 0
        return {
            "s": s,
            "s20w": float(conditions.standard_s(np.array(s))) if converts else None,
            "molar_mass_kda": float(conditions.molar_mass_kda(np.array(s), ff0))
            if converts
            else None,
            "ff0": ff0,
            "signal": signal,
            "fraction": signal / total if total > 0 else None,
            "s_low": float(low),
            "s_high": float(high),
        }

    def _is_slow_edge(self, first: int, last: int) -> bool:
        """Signal that rises toward the slowest s trades off against the baseline."""
        s = np.abs(self.trial.s)
        summit = first + int(np.argmax(self.c[first : last + 1]))
        slow = _SLOW * grids.crossing_s(self.trial.model, self.trial.at, -1)
        return s[summit] < slow and s[summit] <= s[s > 0].min()

    def peaks(self) -> tuple[list[dict[str, Any]], float, float]:
        """The peaks, the signal that their fractions refer to, and the slow signal left out."""
        s, gram = self.trial.s, self.trial.equations.gram[: len(self.amounts), : len(self.amounts)]
        slow, parts = 0.0, []
        for first, last in pairwise(_valleys(self.c)):
            amounts = self._share(s[first], s[last])
            if self._is_slow_edge(first, last):
                slow += float(amounts.sum())
            elif amounts @ gram @ amounts > 25 * self.trial.variance:
                parts.append((s[first], s[last], float(amounts.sum())))
        parts = _tidy(parts)
        total = sum(signal for *_, signal in parts)
        return [self.integral(low, high, total) for low, high, _ in parts], total, slow
