"""Where one solution column lies at each speed, and which of its radii are fit to be fitted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.auc.columns import STEP_CM, Picture, Stretch, find_columns
from jaxsed.auc.points import running_median
from jaxsed.io.scans import Scan
from jaxsed.settings.se import EquilibriumFit

#: Absorbance is linear up to the first, and gets too noisy to follow from about the second.
_LINEAR_OD, _DARK_OD = 1.5, 2.5
_STEEPEST_FRINGES_PER_CM = 75.0
_REACH_CM = 0.06  # how far a meniscus may lie from the start of the smooth signal
_SMALLEST_STRETCH_CM = 0.001


class Geometry(NamedTuple):
    """Radii are those at the lowest speed. An end whose limits are equal is held."""

    meniscus: float
    bottom: float
    meniscus_limits: tuple[float, float]
    bottom_limits: tuple[float, float]
    #: for meniscus and bottom: given, seen or assumed
    origins: dict[str, str]
    #: for each speed, how far the rotor has stretched since the lowest
    shifts: NDArray
    #: [speed, 2]: the radii to fit
    ranges: NDArray


def _overlap(stretch: Stretch, low: float, high: float) -> float:
    return min(stretch.end, high) - max(stretch.start, low)


def _pointed_at(columns: list[Stretch], settings: EquilibriumFit) -> int | None:
    """The column that the options name, by its number or by any of its radii."""
    listing = ", ".join(f"{n} ({c.start:.2f} to {c.end:.2f} cm)" for n, c in enumerate(columns))
    if (settings.column or 0) >= len(columns):
        raise InputError(f"--column {settings.column} is not there. The columns are: {listing}.")
    picks = {"--column": settings.column}
    if settings.fit_range:
        overlaps = np.array([_overlap(column, *settings.fit_range) for column in columns])
        if np.count_nonzero(overlaps > 0) > 1:
            raise InputError(
                f"--fit-range reaches across a rib of the cell. Keep it in one column: {listing}."
            )
        picks["--fit-range"] = int(np.argmax(overlaps))
    if settings.meniscus:
        picks["--meniscus"] = int(np.argmin([abs(c.start - settings.meniscus) for c in columns]))
    if settings.bottom:
        picks["--bottom"] = int(np.argmin([abs(c.end - settings.bottom) for c in columns]))
    named = {name: pick for name, pick in picks.items() if pick is not None}
    if len(set(named.values())) > 1:
        raise InputError(f"{' and '.join(named)} name different columns. They are: {listing}.")
    return next(iter(named.values()), None)


def chosen_columns(picture: Picture, settings: EquilibriumFit) -> tuple[dict[int, Stretch], int]:
    """The columns to fit by their number, and how many the cell has."""
    columns = find_columns(picture) or [picture.whole]
    pick = _pointed_at(columns, settings)
    return dict(enumerate(columns)) if pick is None else {pick: columns[pick]}, len(columns)


def _artefact(scan: Scan, start: float, upright: bool) -> float | None:
    """The middle of the spike just inside ``start`` or, if there is none, the steepest step."""
    picture = Picture([scan])
    near = np.flatnonzero(picture.within(start - _REACH_CM, start + 0.002))
    row, radii = np.nan_to_num(picture.rows[0]), picture.radii
    if len(near) < 3:
        return None
    height = (row - running_median(row, round(0.03 / STEP_CM) | 1))[near]
    # The sample's meniscus absorbs; the reference's, further in, points the other way.
    height = height if upright else np.abs(height)
    steps = np.abs(np.diff(row[near]))
    if height.max() < max(8 * picture.noise[0], 0.3 * steps.max()):
        return float(radii[near[np.argmax(steps)]] + STEP_CM / 2)
    last = np.flatnonzero(height > 0.4 * height.max())[-1]
    weights = np.maximum(height - 0.4 * height.max(), 0) * (np.abs(near - near[last]) <= 7)
    return float(np.average(radii[near], weights=weights))


def _meniscus(
    speeds: list[list[Scan]], column: Stretch, upright: bool
) -> tuple[float | None, NDArray]:
    """Where it shows at the lowest speed, and its shifts, which go with the speed squared."""
    squares = np.array([same[-1].rpm ** 2 for same in speeds])
    squares = (squares - squares[0]) / max(np.ptp(squares), 1.0)
    found = {}
    for step, same in enumerate(speeds if column.start_seen else []):
        places = [_artefact(scan, column.start, upright) for scan in same[-3:]]
        if places := [place for place in places if place is not None]:
            found[step] = float(np.median(places))
    if not found:
        return None, 0 * squares
    x, y = squares[list(found)], np.array(list(found.values()))
    stretch = np.polyfit(x, y, 1)[0] if len(x) > 1 else 0.0
    # No rotor stretches by more than about 0.05 cm at 60,000 rpm.
    most = 0.002 + 0.07 * (speeds[-1][-1].rpm ** 2 - speeds[0][-1].rpm ** 2) / 60_000**2
    stretch = min(stretch, most) if stretch > _SMALLEST_STRETCH_CM else 0.0
    return float(np.mean(y - stretch * x)), stretch * squares


def _followed(scan: Scan, low: float, high: float, signal_type: str) -> tuple[float, float]:
    """The part of a range in which absorbance is linear, or fringes are not too steep."""
    inside = (scan.radii_cm >= low) & (scan.radii_cm <= high)
    radii, signal = scan.radii_cm[inside], scan.signal[inside]
    if len(radii) < 10:
        return low, high
    smooth = running_median(signal, 5)
    if signal_type.endswith("absorbance"):
        beyond = smooth > max(_LINEAR_OD, np.median(smooth))
    elif signal_type == "interference":
        slopes = np.interp(radii + 0.003, radii, smooth) - np.interp(radii - 0.003, radii, smooth)
        slopes = np.abs(slopes) / 0.006
        beyond = slopes > max(_STEEPEST_FRINGES_PER_CM, np.median(slopes))
    else:
        return low, high
    middle = len(radii) // 2
    inner, outer = radii[:middle][beyond[:middle]], radii[middle:][beyond[middle:]]
    return inner.max(initial=low), outer.min(initial=high)


def _is_dark(speeds: list[list[Scan]], column: Stretch, signal_type: str) -> bool:
    """Whether the readings may end for want of light, before the solution does."""
    levels = [np.interp(column.end - 0.005, s[-1].radii_cm, s[-1].signal) for s in speeds]
    return signal_type.endswith("absorbance") and bool(np.median(levels) > _DARK_OD)


def _check_range(settings: EquilibriumFit, meniscus: float, bottom: float, seen: bool) -> None:
    low, high = settings.fit_range or (meniscus, bottom)
    if bottom < meniscus + 0.02:
        raise InputError(
            f"A meniscus at {meniscus:.3f} cm and a bottom at {bottom:.3f} cm leave no solution "
            "to fit. Check --meniscus and --bottom, and that the scans cover the column."
        )
    if low < meniscus or (seen and high > bottom + 0.05):
        raise InputError(
            f"The solution runs from about {meniscus:.3f} to {bottom:.3f} cm. Keep --fit-range "
            "inside it, or correct its ends with --meniscus and --bottom."
        )


def locate(
    speeds: list[list[Scan]], column: Stretch, signal_type: str, settings: EquilibriumFit
) -> Geometry:
    """``speeds`` holds the scans of each speed, slowest first. The last of each is fitted."""
    if settings.fit_range and _overlap(column, *settings.fit_range) <= 0:
        column = Stretch(*settings.fit_range, False, False)
    seen, shifts = _meniscus(speeds, column, signal_type.endswith("absorbance"))
    seen = column.meniscus or seen
    if settings.stretch is not None:
        squares = np.array([same[-1].rpm ** 2 - speeds[0][-1].rpm ** 2 for same in speeds])
        shifts = settings.stretch * squares / max(squares[-1], 1.0)
    first = min(column.start, (settings.fit_range or [np.inf])[0])
    meniscus = settings.meniscus or seen or first
    # The smooth signal ends a little before the artefact that marks the bottom.
    end = column.end + 0.008 if column.end_seen else column.end - shifts[-1]
    bottom = settings.bottom or end
    end_seen = column.end_seen and not _is_dark(speeds, column, signal_type)
    _check_range(settings, meniscus, bottom, end_seen and not settings.bottom)

    length = bottom - meniscus
    inner = max(meniscus + shifts[-1], column.start) + min(0.012, length / 25)
    outer = min(bottom - 0.003, column.end - min(0.02, length / 14) * column.end_seen)
    ranges = np.array(
        [settings.fit_range or _followed(s[-1], inner, outer, signal_type) for s in speeds]
    )
    lowest, highest = (ranges[:, 0] - shifts).min(), (ranges[:, 1] - shifts).max()
    bottom = settings.bottom or max(bottom, highest)

    # Each speed after the first tells one thing about the column, through the mass that it holds.
    origins = {
        "meniscus": "given" if settings.meniscus else "seen" if seen else "assumed",
        "bottom": "given" if settings.bottom else "seen" if end_seen else "assumed",
    }
    held = "bottom" in settings.fix or (settings.bottom and not settings.fit_bottom)
    fit_bottom = len(speeds) > 1 and not held
    fit_meniscus = origins["meniscus"] == "assumed" and "meniscus" not in settings.fix
    fit_meniscus = fit_meniscus and len(speeds) > 1 + fit_bottom
    beyond = 0.08 if origins["bottom"] == "seen" else 0.2
    inner_limits = meniscus - 0.06, max(lowest, meniscus)
    outer_limits = min(max(highest, bottom - 0.015), bottom), bottom + beyond
    return Geometry(
        meniscus=float(meniscus),
        bottom=float(bottom),
        meniscus_limits=inner_limits if fit_meniscus else (meniscus, meniscus),
        bottom_limits=outer_limits if fit_bottom else (bottom, bottom),
        origins=origins,
        shifts=shifts,
        ranges=ranges,
    )
