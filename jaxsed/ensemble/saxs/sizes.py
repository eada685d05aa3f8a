"""The size that a curve implies, which tells the unit of its q."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.curves import FEWEST_POINTS, Curve
from jaxsed.settings.saxs import Q_LIMIT, Q_UNITS, SaxsPrediction

#: A curve fits a unit if the particle is within this factor of the structure's size.
_SIZE_TOLERANCE = 2.2
#: The other unit must fit this many times worse.
_DECISIVE = 1.5
_STRETCHES = np.geomspace(0.02, 5, 121)
#: As shares of I(0).
_BACKGROUNDS = np.append(0, np.geomspace(1e-3, 1, 10))
#: Hardly any curve in 1/nm starts or ends lower.
_FIRST_PER_NM, _LAST_PER_NM = 0.015, 0.55
_AGGREGATE_RG_NM, _AGGREGATE_I0 = np.geomspace(3, 100, 24), np.geomspace(0.1, 1000, 25)
#: In 1/A. Beyond it, the model's fixed form factors and uniform solvent are poor.
_SMALL_ANGLES = 1.0
_MODEL_Q = np.linspace(0, 1, 256) ** 2 * _SMALL_ANGLES


def _coarse(curve: Curve) -> tuple[NDArray, NDArray]:
    """Means over bins of equal width in the root of q, where they stand clear of the noise."""
    root = np.sqrt(curve.q)
    number = np.minimum((root - root[0]) / np.ptp(root) * 40, 39).astype(int)
    count = np.bincount(number)
    q, intensity, variance = (
        np.bincount(number, values)[count > 0] / count[count > 0]
        for values in (curve.q, curve.intensity, curve.errors**2)
    )
    clear = intensity > 2 * np.sqrt(variance / count[count > 0])
    return q[clear], intensity[clear]


def _distance(intensity: NDArray, shapes: NDArray) -> NDArray:
    """The mean distance of the logarithms, at the best scale."""
    gaps = np.log(intensity / shapes)
    return np.abs(gaps - np.median(gaps, axis=-1, keepdims=True)).mean(axis=-1) + 0.01


def _stretched(model: NDArray, stretches: NDArray, q: NDArray) -> NDArray:
    return np.interp(np.outer(stretches, q), _MODEL_Q, np.maximum(model / model[0], 1e-9))


def _misfits(curve: Curve, model: NDArray) -> NDArray:
    """For each stretch of q, at the best background."""
    q, intensity = _coarse(curve)
    if len(q) < 4:
        return np.ones(len(_STRETCHES))
    shapes = _stretched(model, _STRETCHES, q) + _BACKGROUNDS[:, None, None]
    return _distance(intensity, shapes).min(axis=0)


def _misfit_with_aggregates(curve: Curve, model: NDArray) -> float:
    """With q in 1/nm. Aggregates of ten times the size then pass for the structure in 1/A."""
    q, intensity = _coarse(curve)
    if len(q) < 4 or curve.q[0] < _FIRST_PER_NM or curve.q[-1] < _LAST_PER_NM:
        return np.inf
    own = _stretched(model, np.array([0.07, 0.1, 0.15]), q)
    large = (1 + np.outer(_AGGREGATE_RG_NM, q) ** 2 / 6) ** -2.0
    shapes = own + (_AGGREGATE_I0[:, None, None] * large)[:, :, None]
    return float(_distance(intensity, shapes).min())


def _detect(curve: Curve, model: NDArray, structure: str) -> tuple[str, str]:
    if curve.q[-1] > Q_LIMIT and curve.stated_unit is None:
        return "1/nm", "from its range"
    misfits = _misfits(curve, model)
    ratios = {unit: _STRETCHES / factor for unit, factor in Q_UNITS.items()}
    # A particle larger than the structure is larger still in the other unit, and conversely.
    near = {"1/A": ratios["1/A"] > 1 / _SIZE_TOLERANCE, "1/nm": ratios["1/nm"] < _SIZE_TOLERANCE}
    best = int(misfits.argmin())
    for unit, other in (("1/A", "1/nm"), ("1/nm", "1/A")):
        if not near[unit][best]:
            continue
        rivals = near[other] & (np.abs(np.log(ratios[other])) < np.log(_SIZE_TOLERANCE))
        rival = misfits[rivals].min()
        if other == "1/nm":
            rival = min(rival, _misfit_with_aggregates(curve, model))
        if rival > _DECISIVE * misfits[best]:
            if curve.stated_unit == other:
                raise InputError(
                    f"The titles of {curve.label} say that q is in {other}, but the size of "
                    f"{structure} says {unit}. Check the structure, or give --q-unit."
                )
            return unit, "from the size of the structure"
    if curve.stated_unit:
        return curve.stated_unit, "from the file"
    raise InputError(
        f"The unit of q in {curve.label} is ambiguous: the size of {structure} does not single "
        "out 1/A or 1/nm. Check that the curve belongs to the structure, and give --q-unit 1/A "
        "or --q-unit 1/nm."
    )


def in_angstroms(
    curve: Curve, settings: SaxsPrediction, model: Callable[[NDArray], NDArray], structure: str
) -> tuple[Curve, dict[str, Any]]:
    """The chosen part of a curve with q in 1/A, and its file's unit with the origin of that.

    ``model`` gives the structure's intensity at any q.
    """
    unit, origin = settings.q_unit, "given"
    if unit is None:
        unit, origin = _detect(curve, model(_MODEL_Q), structure)
    q = curve.q * Q_UNITS[unit]
    low, high = settings.q_range or (0, np.inf)
    used = (q >= low * (1 - 1e-9)) & (q <= high * (1 + 1e-9))
    if used.sum() < FEWEST_POINTS:
        raise InputError(
            f"--q-range holds {used.sum()} points of {curve.label}, which runs from {q[0]:.4g} to "
            f"{q[-1]:.4g} 1/A. Give a range in 1/A with at least {FEWEST_POINTS}."
        )
    q, warnings = q[used], list(curve.warnings)
    if q[-1] > Q_LIMIT:
        raise InputError(
            f"In {unit}, {curve.label} reaches q = {q[-1]:.4g} 1/A, over the limit of {Q_LIMIT:g}. "
            "Check that its first column is q and its unit (--q-unit), or give --q-range."
        )
    if q[-1] > 1.05 * _SMALL_ANGLES:
        warnings.append(
            f"{curve.label} reaches q = {q[-1]:.3g} 1/A, and the model is poor beyond "
            f"{_SMALL_ANGLES:g}. Compare with --q-range 0:0.5."
        )
    chosen = dataclasses.replace(
        curve, q=q, intensity=curve.intensity[used], errors=curve.errors[used], warnings=warnings
    )
    return chosen, {"q_unit": unit, "q_unit_origin": origin}


def guinier_rg(q: NDArray, intensity: NDArray, errors: NDArray) -> float | None:
    """From the longest run of first points that ends below q Rg = 1.3, if it fixes Rg to 10%."""
    positive = intensity > 0
    x, y = q[positive] ** 2, np.log(intensity[positive])
    w = (intensity / errors)[positive] ** 2
    total, sx, sy, sxx, sxy = (np.cumsum(w * v)[4:] for v in (1, x, y, x * x, x * y))
    with np.errstate(all="ignore"):
        spread = sxx - sx**2 / total
        squared = -3 * (sxy - sx * sy / total) / spread
        known = squared > 15 / np.sqrt(spread)
    # Far past the Guinier region the apparent Rg falls again, so the search ends there.
    before = np.cumsum(known & (squared * x[4:] > 2.0**2)) == 0
    ends = np.flatnonzero(known & before & (squared * x[4:] <= 1.3**2))
    return float(np.sqrt(squared[ends[-1]])) if len(ends) else None
