"""What an isotherm takes from the distribution of each sample."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.result import Row
from jaxsed.settings.isotherm import MEASURES
from jaxsed.sv.result import VelocityResult
from jaxsed.sv.rotor import Rotor

_MAJOR, _VISIBLE = 0.1, 0.02  # of the signal
_NEAR = 0.08  # of s


def usual_errors(values: NDArray) -> NDArray:
    """[..., measure]: by how much c(s) misses the boundaries of a reaction, even without noise."""
    return values * [0.01, 0.015, 0] + [0, 0, 0.02]


def usual_range(results: list[VelocityResult], known_s: list[float]) -> tuple[float, float]:
    """Around the major peaks of the whole series, leaving out fragments and aggregates."""
    major = [p["s"] for result in results for p in result.peak_rows if p["fraction"] >= _MAJOR]
    s = [*major, *known_s] or [p["s"] for result in results for p in result.peak_rows]
    return 0.7 * min(s), 1.3 * max(s)


def _deviation(row: Row, name: str) -> float:
    low, high = row.get(f"{name}_ci_low"), row.get(f"{name}_ci_high")
    return 0.0 if low is None or high is None else max(high - row[name], row[name] - low) / 1.96


def _pooled(peaks: list[Row]) -> tuple[float, float, float]:
    """The signal of these peaks, their mean s and its standard error."""
    s, signal = np.array([(peak["s"], peak["signal"]) for peak in peaks]).T
    mean = np.average(s, weights=signal)
    errors = np.array([[_deviation(peak, name) for peak in peaks] for name in ("s", "signal")])
    error = np.linalg.norm(errors * [signal, s - mean]) / signal.sum()
    return float(signal.sum()), float(mean), float(error)


def _dilution(result: VelocityResult, sw: float) -> float:
    """The plateau's mean concentration up to each scan, over the loading.

    A scan counts while it shows the boundary, by how much it says about s.
    """
    travel = 1e-13 * sw * Rotor(result.rpm, result.ramp_s, result.scan_seconds).omega2t
    end = np.log(result.fit_range_cm[1] / result.meniscus_cm)
    shown = travel[travel < end]
    return float(np.exp(-np.average(shown, weights=shown**1.5) if shown.any() else -end))


def _visible(peaks: list[Row]) -> list[Row]:
    total = sum(peak["signal"] for peak in peaks)
    return [peak for peak in peaks if peak["signal"] >= _VISIBLE * total]


def _lies_at(peak: Row, s: float) -> bool:
    return abs(peak["s"] / s - 1) <= _NEAR


def looks_slow(peaks: list[Row], free_s: list[float]) -> bool:
    """A fast reaction leaves one component undisturbed, never both."""
    visible = _visible(peaks)
    return len(free_s) == 2 < len(visible) and all(map(_lies_at, visible, sorted(free_s)))


def _boundaries(peaks: list[Row], free_s: list[float]) -> dict[str, float]:
    """The reaction boundary, if the slowest peak can be the undisturbed one."""
    total, visible = sum(peak["signal"] for peak in peaks), _visible(peaks)
    if len(visible) < 2:
        return {}
    slow = visible[0]
    signal, s, error = _pooled([peak for peak in peaks if peak["s"] > slow["s"]])
    if len(free_s) == 2 and not any(_lies_at(slow, own) for own in free_s):
        return {}
    return {
        "reaction_s": s,
        "reaction_s_error": error,
        "reaction_fraction": signal / total,
        "reaction_fraction_error": _deviation(slow, "signal") / total,
    }


def integrate(
    result: VelocityResult, peaks: list[Row], free_s: list[float] | None
) -> dict[str, float]:
    """A row of the series. ``free_s`` is what is known of A and B, or None without a mixture."""
    signal, sw, error = _pooled(peaks)
    if len(peaks) == len(result.peak_rows):
        error = _deviation(result.overall, "s")
    row = {"signal": signal, "sw": sw, "sw_error": error, "dilution": _dilution(result, sw)}
    if free_s is not None:
        row |= _boundaries(peaks, free_s)
    usual = usual_errors(np.array([row.get(name, np.nan) for name in MEASURES]))
    for name, own in zip(MEASURES, usual, strict=True):
        if name in row:
            row[f"{name}_error"] = float(np.hypot(row[f"{name}_error"], own))
    return row
