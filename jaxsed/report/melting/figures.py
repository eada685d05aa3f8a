"""Figures of a plate of melting curves."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from jaxsed.assays.results import DsfResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, SERIES, legend, literal, plain

_MOST_CELLS, _MOST_SAMPLES = 1536, 48
_CORNERS = np.array([[0.02, 0.03], [0.98, 0.03], [0.98, 0.97], [0.02, 0.97]])


def _line(x: NDArray, y: NDArray, most: int) -> NDArray:
    points = np.column_stack([x, y])[np.isfinite(x)]
    return points[:: len(points) // most + 1]


def _places(result: DsfResult) -> tuple[NDArray, bool]:
    """Each curve's column and row, and whether they are those of a real plate."""
    wells = [curve["well"] for curve in result.curves[:_MOST_CELLS]]
    if all(wells):
        return np.array([(int(well[1:]) - 1, ord(well[0]) - 65) for well in wells]), True
    width = min(len(wells), 6 if len(wells) <= 24 else 12 if len(wells) <= 96 else 24)
    return np.array([(n % width, n // width) for n in range(len(wells))]), False


def _draw_plate(figure: FigureBase, result: DsfResult) -> None:
    axes, (places, real) = figure.subplots(), _places(result)
    curves = result.curves[: len(places)]
    shifted = any(curve["delta_tm"] is not None for curve in curves)
    values = np.array([curve["delta_tm" if shifted else "tm"] for curve in curves], float)
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.03, 0.97]) + np.array([-0.5, 0.5]) if len(known) else (0, 1)
    reach = max(-low, high)
    cells = PolyCollection(
        list(places[:, None] + _CORNERS),
        array=np.ma.masked_invalid(values),
        cmap=colormaps["coolwarm" if shifted else "viridis"].with_extremes(bad="0.85"),
        norm=Normalize(-reach, reach) if shifted else Normalize(low, high),
        alpha=0.55,
    )
    axes.add_collection(cells)
    first: float = np.nanmin(result.celsius)
    span: float = np.nanmax(result.celsius) - first
    lines, fits, marks = [], [], []
    for n, (place, curve) in enumerate(zip(places, curves, strict=True)):
        if len(points := _line(result.celsius[n], result.readings[n], 8000 // len(curves) + 30)):
            origin, size = (first, points[:, 1].min()), (span, np.ptp(points[:, 1]) or 1)
            scale, corner = np.array([0.9, -0.75]) / size, place + np.array([0.05, 0.92])
            lines.append(corner + (points - origin) * scale)
            fits.append(corner + (_line(result.fit_celsius[n], result.fit[n], 30) - origin) * scale)
            if curve["tm"] is not None:
                at = corner[0] + (curve["tm"] - first) * scale[0]
                marks.append([(at, place[1] + 0.17), (at, corner[1])])
        if not real and len(curves) <= 96:
            axes.text(
                place[0] + 0.06,
                place[1] + 0.06,
                curve["name"][:14],
                size=6,
                va="top",
                parse_math=False,
            )
    for segments, color, width in (
        (marks, "white", 0.8),
        (lines, "black", 0.6),
        (fits, ACCENT, 0.8),
    ):
        if joined := [part for one in segments for part in (one, [(math.nan, math.nan)])]:
            axes.plot(*np.concatenate(joined).T, color=color, lw=width)
    flagged = places[[("saturated" in curve["flags"]) for curve in curves]]
    axes.plot(*(flagged + np.array([0.88, 0.14])).T, "^", ms=3, color=ACCENT)
    (left, top), (right, bottom) = places.min(axis=0), places.max(axis=0) + 1
    axes.set(xlim=(left, right), ylim=(bottom, top), frame_on=False)
    columns, rows = (np.arange(left, right), np.arange(top, bottom)) if real else (np.zeros(0),) * 2
    axes.set_xticks(columns + 0.5, [str(column + 1) for column in columns])
    axes.set_yticks(rows + 0.5, [chr(65 + int(row)) for row in rows])
    axes.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)
    if len(known):
        label = "Shift of Tm (°C)" if shifted else "Tm (°C)"
        axes.figure.colorbar(cells, ax=axes, label=label, fraction=0.03, pad=0.015)


def _draw_curves(pair: NDArray, result: DsfResult) -> None:
    colors = [INK if curve["tm"] is not None else "0.7" for curve in result.curves]
    for axes, values, label in zip(
        pair, (result.readings, result.slope), ("Signal", "Slope (1/°C)"), strict=True
    ):
        lines = [_line(x, y, 300) for x, y in zip(result.celsius, values, strict=True)]
        if 1 < result.count <= len(SERIES):
            for line, color, curve in zip(lines, SERIES, result.curves, strict=False):
                axes.plot(*line.T, color=color, lw=1, label=literal(curve["name"][:24]))
            legend(axes)
        else:
            many = result.count > 24
            look = {"lw": 0.6, "alpha": 0.5 if many else 1, "rasterized": many}
            axes.add_collection(LineCollection(lines, colors=colors, **look))
            axes.autoscale_view()
        axes.set(xlabel="Temperature (°C)", ylabel=label)
        plain(axes)


def _draw_samples(axes: Axes, result: DsfResult, groups: list[dict]) -> None:
    tms = {curve["name"]: curve["tm"] for curve in result.curves}
    points = [(tms[well], n) for n, group in enumerate(groups) for well in group["wells"]]
    axes.plot(*np.array(points, float).T, "o", ms=4, color=INK, alpha=0.6)
    axes.plot([group["tm"] for group in groups], range(len(groups)), "|", ms=12, color=ACCENT)
    if result.reference and result.reference["n"]:
        axes.axvline(result.reference["tm"], color="0.5", lw=0.8)
    axes.set_yticks(range(len(groups)), [g["name"][:36] for g in groups], size=8, parse_math=False)
    axes.set(xlabel="Tm (°C)", ylim=(len(groups) - 0.5, -0.5))
    plain(axes)


def _plate_height(result: DsfResult) -> float:
    columns, rows = np.ptp(_places(result)[0], axis=0) + 1
    return float(np.clip(8 * rows / columns, 1.6, 7) + 0.3)


def panels(result: DsfResult) -> Panels:
    return {
        **subplots_of(lambda figure: _draw_curves(figure.subplots(2), result), "curves", "slopes"),
        **subplots_of(lambda figure: _draw_plate(figure, result), "plate"),
    }


def overview(result: DsfResult) -> Figure:
    height = _plate_height(result)
    figure = Figure(figsize=(10, height + 3), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(height, 3))
    _draw_plate(figure.add_subfigure(grid[0]), result)
    _draw_curves(figure.add_subfigure(grid[1]).subplots(1, 2), result)
    return figure


def plates(result: DsfResult) -> list[Plate]:
    height = _plate_height(result)
    plate, curves = Figure(figsize=(9, height)), Figure(figsize=(9, 3.4))
    plate.subplots_adjust(0.03, 0.03, 0.92, 1 - 0.3 / height)
    _draw_plate(plate, result)
    _draw_curves(curves.subplots(1, 2), result)
    curves.subplots_adjust(0.1, 0.15, 0.98, 0.94, wspace=0.3)
    caption = (
        "Each curve on its own scale, with its Tm in white and its two-state fit in red. Grey "
        "wells have no transition, and a triangle marks a saturated one."
    )
    found = [
        Plate("plate", "Plate", caption, plate),
        Plate("curves", "Curves", "All curves on one scale, and their smoothed slopes.", curves),
    ]
    groups = [group for group in result.groups if group["n"]]
    if 1 < len(groups) <= _MOST_SAMPLES:
        samples = Figure(figsize=(7, 1 + 0.22 * len(groups)), layout="constrained")
        _draw_samples(samples.subplots(), result, groups)
        found.append(
            Plate("samples", "Samples", "Each well's Tm, and each sample's mean.", samples)
        )
    return found
