"""Figures of a sedimentation equilibrium fit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.auc.result import Row
from jaxsed.report.distribution import draw_distribution, mark_column, panel
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, legend, plain
from jaxsed.se.result import EquilibriumResult


def _speeds(result: EquilibriumResult) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each speed, with the colour and the label that it has in every figure."""
    shades = colormaps["viridis"](np.linspace(0.05, 0.8, len(result.speeds)))
    for row, shade in zip(result.speeds, shades, strict=True):
        label = f"{row['rpm']:,.0f} rpm" + ("" if row["used"] else " (left out)")
        yield row, {"color": shade, "label": label}


def _label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    legend(axes, markerscale=2)
    plain(axes)


def _draw_fit(figure: Figure, result: EquilibriumResult, left: float, right: float) -> None:
    """Points and curves less their baseline, over the residuals."""
    margins = {"left": left, "right": right, "top": 0.97, "bottom": 0.1, "hspace": 0.06}
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 1), gridspec_kw=margins)
    for row, style in _speeds(result):
        if row["used"]:
            own = result.point_rpm == row["rpm"]
            radii, curve, misfit = result.radius_cm[own], result.profile[own], result.residuals[own]
            upper.plot(radii, curve + misfit, ".", ms=3.5, mew=0, **style)
            upper.plot(radii, curve, color="0.1", lw=0.6)
            lower.plot(radii, misfit, lw=0.6, color=style["color"])
    _label(upper, "", f"Signal less baseline ({result.unit})")
    lower.axhline(0, color="0.1", lw=0.6)
    lower.set(xlabel="Radius (cm)", ylabel="Residual")
    plain(lower)


def _draw_masses(axes: Axes, result: EquilibriumResult) -> None:
    ends = result.weight_average_kda_ci_low, result.weight_average_kda_ci_high
    along = {"color": ACCENT, "transform": axes.get_xaxis_transform(), "zorder": 4}
    axes.plot(ends, (0.02, 0.02), lw=1.5, **along)
    axes.plot(result.weight_average_kda, 0.02, "D", ms=4, label="weight average", **along)
    draw_distribution(axes, result, symbol="c(M)", unit="kDa")
    axes.set_xlabel("Molar mass (kDa)")


def _draw_cell(axes: Axes, result: EquilibriumResult) -> None:
    rpm, radii, signal = result.raw
    for row, style in _speeds(result):
        axes.plot(radii[rpm == row["rpm"]], signal[rpm == row["rpm"]], lw=0.7, **style)
    for row in result.candidates:
        if row["wavelength_nm"] == result.wavelength_nm:
            axes.axvspan(*row["fit_range_cm"], color="0.87" if row["chosen"] else "0.95", zorder=0)
    mark_column(axes, result.meniscus_cm, result.bottom_cm)
    room = np.ptp(result.data) or 1.0
    axes.set_ylim(result.data.min() - 0.5 * room, result.data.max() + room)
    _label(axes, "Radius (cm)", f"Signal ({result.unit})")


def _draw_approach(axes: Axes, result: EquilibriumResult) -> None:
    rpm, seconds, gradient = result.approach
    axes.axhline(1, color="0.7", lw=0.6)
    for row, style in _speeds(result):
        own = rpm == row["rpm"]
        style["label"] = f"{row['rpm']:,.0f} rpm: {row['equilibrium']}"
        axes.plot(seconds[own] / 3600, gradient[own], ".-", lw=0.8, ms=4, **style)
    _label(axes, "Time (h)", "Gradient over that of the last scan")


def panels(result: EquilibriumResult) -> Panels:
    fit = partial(_draw_fit, result=result, left=0.1, right=0.9)
    return {
        "distribution": partial(_draw_masses, result=result),
        **subplots_of(fit, "fit", "residuals", xlabel="Radius (cm)"),
        "cell": partial(_draw_cell, result=result),
        "approach": partial(_draw_approach, result=result),
    }


def overview(result: EquilibriumResult) -> Figure:
    figure = Figure(figsize=(12, 5))
    _draw_fit(figure, result, 0.07, 0.52)
    _draw_masses(figure.add_axes((0.6, 0.1, 0.38, 0.87)), result)
    return figure


def plates(result: EquilibriumResult) -> list[Plate]:
    fit = Figure(figsize=(7, 5.2))
    _draw_fit(fit, result, 0.13, 0.98)
    found = [
        Plate(
            "distribution",
            "Molar mass",
            "The bar is the weight average's 95% interval. The width of a peak shows what the "
            "data cannot resolve, and need not mean that the sample is a mixture.",
            panel(_draw_masses, result),
        ),
        Plate("fit", "Fit", "The last scan at each speed, its fit and the residuals.", fit),
        Plate(
            "cell",
            "Cell",
            "The whole scans. The fit range is shaded, and those of other columns more lightly. "
            "The meniscus and the bottom are those at the lowest speed.",
            panel(_draw_cell, result),
        ),
    ]
    if result.approach.shape[1] > len(result.speeds):
        caption = "A speed has reached equilibrium once its curve has levelled off."
        found.append(
            Plate("approach", "Approach to equilibrium", caption, panel(_draw_approach, result))
        )
    return found
