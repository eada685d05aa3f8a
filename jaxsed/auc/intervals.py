"""Integrals of a distribution with their error bars, and the limit of detection."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.inversion import Inversion
from jaxsed.auc.resampling import Experiment
from jaxsed.auc.result import Row

_TAIL = 0.025
#: The rates of false alarms and of misses at the limit of detection.
_RISK = 0.05


def plain(value: NDArray | float) -> float | None:
    return float(value) if np.isfinite(value) else None


def with_interval(name: str, values: NDArray) -> Row:
    """The first value, and an interval that holds it and 95% of the rest. NaN has no meaning."""
    estimate, others = values[0], values[1:][np.isfinite(values[1:])]
    ends = [np.nan, np.nan]
    if len(others) and np.isfinite(estimate):
        low, high = np.quantile(others, [_TAIL, 1 - _TAIL], method="weibull")
        ends = [min(low, estimate), max(high, estimate)]
    names = name, f"{name}_ci_low", f"{name}_ci_high"
    return dict(zip(names, map(plain, (estimate, *ends)), strict=True))


def ratio(above: NDArray, below: NDArray) -> NDArray:
    return above / np.where(below > 0, below, np.nan)


def integral(
    name: str, limits: tuple[float, float], amounts: NDArray, positions: NDArray, total: NDArray
) -> Row:
    """A row of a table. ``amounts`` is [fit, species]: the result, then the resampled fits."""
    signal = amounts.sum(axis=1)
    return (
        with_interval(name, ratio((amounts * positions).sum(axis=1), signal))
        | with_interval("signal", signal)
        | with_interval("fraction", ratio(signal, total))
        | {f"{name}_low": float(limits[0]), f"{name}_high": float(limits[1])}
    )


def detection_limit(
    inversion: Inversion,
    experiment: Experiment,
    best: NDArray,
    limits: tuple[float, float],
    count: int,
    rng: np.random.Generator,
) -> tuple[float, float] | None:
    """Two signals in a range: what noise alone seldom exceeds, and what seldom falls below that.

    The blank is the fitted sample with the range emptied. Each spiked data set has one species
    added, somewhere in the middle four fifths of the range.
    """
    axis = inversion.axis
    low, high = np.clip(limits, *axis.grid[[0, -1]])
    inside = inversion.along(axis, axis.share(low, high))
    if low == high or not best.any():
        return None
    blank = best * (inside == 0)
    noisy = experiment.draw(blank, count, rng)
    critical = np.quantile(experiment.fit(noisy, blank).x @ inside, 1 - _RISK)

    places = low + (high - low) * np.linspace(0.1, 0.9, count)
    spikes = np.array([axis.spread(place, np.ones(1)) for place in places[:, None]])
    shape = best.reshape(-1, len(axis.grid)).sum(axis=1) / best.sum()
    signals = np.kron(shape, spikes) @ experiment.kernel
    faintest = 1 / max(np.median(np.linalg.norm(signals, axis=1)), 1e-300)
    amount, critical = max(2 * critical, 3 * faintest), max(critical, faintest)
    missed, seen = (0.0, -critical), None
    for _ in range(8):
        found = experiment.fit(noisy + amount * signals, blank).x @ inside
        excess = np.quantile(found, _RISK) - critical
        if abs(excess) < 0.05 * critical:
            break
        missed, seen = ((amount, excess), seen) if excess < 0 else (missed, (amount, excess))
        if seen is None:
            amount *= min(1.1 * critical / (excess + critical + 1e-300), 3)
        else:
            amount = np.interp(0, (missed[1], seen[1]), (missed[0], seen[0]))
    else:
        if seen is None:
            return None
    return float(critical), float(amount)
