"""Figures of correlograms and size distributions."""

from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.assays.results import DlsResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.style import ACCENT, INK, plain

_MOST_NAMED, _MOST_DRAWN = 10, 96


def _logarithmic(axes: Axes, x: str, y: str) -> None:
    axes.set(xscale="log", xlabel=x, ylabel=y)
    plain(axes)


def _draw_correlograms(axes: Axes, result: DlsResult) -> None:
    for n, t in enumerate(1e6 * result.delays_s[:_MOST_DRAWN]):
        color = colormaps["tab10"](n % 10)
        axes.plot(t, result.correlation[n], color=color, lw=2.5, alpha=0.35)
        axes.plot(t, result.fit[n], color=color, lw=0.8)
    _logarithmic(axes, "Delay (µs)", "g2 \N{MINUS SIGN} 1")


def _draw_distributions(axes: Axes, result: DlsResult) -> None:
    for n, row in enumerate(result.samples[:_MOST_DRAWN]):
        color = colormaps["tab10"](n % 10)
        axes.plot(result.radii_nm[n], result.distribution[n], color=color, lw=1)
        if result.count <= _MOST_NAMED:
            place = {"transform": axes.transAxes, "va": "top", "parse_math": False}
            axes.text(0.02, 0.98 - 0.06 * n, row["name"][:40], color=color, size=7, **place)
    _logarithmic(axes, "Hydrodynamic radius (nm)", "Intensity per ln(radius)")


def _draw_peaks(axes: Axes, result: DlsResult) -> None:
    rows = result.samples[:_MOST_DRAWN]
    for n, row in enumerate(rows):
        for peak in row["peaks"]:
            color = ACCENT if peak["radius_nm"] == row["dls_radius_nm"] else INK
            axes.plot(
                peak["radius_nm"],
                n,
                "o",
                ms=2 + (peak["intensity_percent"] or 0) ** 0.45,
                color=color,
            )
    axes.plot(np.array([row["radius_nm"] for row in rows], float), range(len(rows)), "k|")
    axes.set_yticks(range(len(rows)), [row["name"][-18:] for row in rows], size=7, parse_math=False)
    radii = [peak["radius_nm"] for row in rows for peak in row["peaks"]]
    radii += [row["radius_nm"] for row in rows if (row["radius_nm"] or 0) > 0]
    axes.set_xlim(min(radii, default=1) / 4, max(radii, default=1) * 4)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    _logarithmic(axes, "Hydrodynamic radius (nm)", "")


def panels(result: DlsResult) -> Panels:
    draws = {"distributions": _draw_distributions} if result.radii_nm.size else {}
    draws |= {"correlograms": _draw_correlograms} if result.delays_s.size else {}
    draws["peaks"] = _draw_peaks
    return {name: partial(draw, result=result) for name, draw in draws.items()}


def overview(result: DlsResult) -> Figure:
    sized = any(row["peaks"] or row["radius_nm"] for row in result.samples)
    parts = {
        _draw_correlograms: 2.8 * bool(result.delays_s.size),
        _draw_distributions: 2.8 * bool(result.radii_nm.size),
        _draw_peaks: (0.6 + 0.13 * min(result.count, _MOST_DRAWN)) * sized,
    }
    heights = {draw: height for draw, height in parts.items() if height}
    total = sum(heights.values()) + 0.6 * len(heights) + 0.2
    figure = Figure(figsize=(8, total))
    if not heights:
        figure.text(0.5, 0.5, "There is nothing to draw.", ha="center", va="center")
    top = total - 0.15
    for draw, height in heights.items():
        draw(figure.add_axes((0.16, (top - height) / total, 0.81, height / total)), result)
        top -= height + 0.6
    return figure


def plates(result: DlsResult) -> list[Plate]:
    caption = (
        "As far as the file has them: correlograms (pale) with their fits, size distributions, and "
        "each sample's peaks by intensity, with the dominant one in red and the cumulant radius "
        "as a bar."
    )
    return [Plate("sizes", "Sizes", caption, overview(result))]
