"""Integrals of a distribution with their error bars, and the limit of detection."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import pad, whole_blocks
from jaxsed.auc.axis import Axis
from jaxsed.auc.inversion import Inversion
from jaxsed.auc.resampling import Experiment
from jaxsed.auc.result import Row

_COVERAGE = 0.95
#: The rates of false alarms and of misses at the limit of detection.
_RISK = 0.05
#: A kernel can be interpolated across steps up to this share of the axis's resolution.
_SMOOTH = 0.7


def plain(value: NDArray | float) -> float | None:
    return float(value) if np.isfinite(value) else None


def with_interval(name: str, values: NDArray) -> Row:
    """The first value, and the shortest interval that holds it and 95% of the resampled ones.

    Those come last. The second value, if there are any, is the one that they scatter about.
    """
    estimate, others = values[0], np.sort(values[2:][np.isfinite(values[2:])])
    ends = [np.nan, np.nan]
    if len(others) and np.isfinite(estimate):
        # The bound at 0 shifts noisy fits, and it has shifted the fit of the data once already.
        others = np.clip(others + np.nan_to_num(values[1] - np.median(others)), *others[[0, -1]])
        # n values cut the line into n + 1 equally likely parts.
        span = round(_COVERAGE * (len(others) + 1))
        cuts = np.concatenate([[min(estimate, others[0])], others, [max(estimate, others[-1])]])
        low, high = np.minimum(cuts[:-span], estimate), np.maximum(cuts[span:], estimate)
        ends = [end[np.argmin(high - low)] for end in (low, high)]
    names = name, f"{name}_ci_low", f"{name}_ci_high"
    return dict(zip(names, map(plain, (estimate, *ends)), strict=True))


def _halfway(axis: Axis) -> tuple[NDArray, NDArray]:
    """[point between, grid point]: its kernel as a cubic of its neighbours', and its amounts."""
    grid, size = axis.grid, len(axis.grid)
    smooth = (np.diff(grid) < _SMOOTH * axis.resolution[1:])[1:-1] & (grid[:-3] * grid[3:] > 0)
    kernels, amounts = np.zeros((2, np.count_nonzero(smooth), size))
    four = np.flatnonzero(smooth)[:, None] + np.arange(4)
    near = grid[four] - grid[four[:, 1:3]].mean(axis=1, keepdims=True)
    powers = (near / np.ptp(near, axis=1, keepdims=True))[..., None] ** np.arange(4)
    np.put_along_axis(kernels, four, np.linalg.inv(powers)[:, 0], axis=1)
    np.put_along_axis(amounts, four[:, 1:3], 0.5, axis=1)
    return kernels, amounts


def resample(
    inversion: Inversion,
    experiment: Experiment,
    best: NDArray,
    count: int,
    rng: np.random.Generator,
) -> NDArray:
    """[fit, unknown]: the unregularised fit of the data, then those with fresh noise added.

    A species between two grid points is sharper than their mixture, which would bias these fits
    by as much as noise does. So they may also use the points halfway, unless shapes can vary.
    """
    noisy = experiment.data + rng.standard_normal((count, len(experiment.data)))
    if inversion.shapes:
        return np.vstack([best, experiment.fit(noisy, best).x])
    kernels, amounts = (np.vstack([np.eye(len(best)), part]) for part in _halfway(inversion.axis))
    # Padding to one size keeps the number of programs to compile small.
    kernels, amounts = (pad(part, 2 * whole_blocks(inversion.size)) for part in (kernels, amounts))
    finer = Experiment(kernels @ experiment.kernel, experiment.data, amounts @ experiment.free > 0)
    start = finer.fit_one(finer.data, pad(best, len(amounts))).x
    return np.vstack([start, finer.fit(noisy, start).x]) @ amounts


def ratio(above: NDArray, below: NDArray) -> NDArray:
    return above / np.where(below > 0, below, np.nan)


def integral(
    name: str, limits: tuple[float, float], amounts: NDArray, positions: NDArray, total: NDArray
) -> Row:
    """A row of a table. ``amounts`` is [fit, species], in the order of `with_interval`."""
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
