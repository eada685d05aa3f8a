"""Figures of a designed experiment."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.auc.design import DesignResult
from jaxsed.report.design.words import quantity
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.style import ACCENT, INK, legend, plain
from jaxsed.report.velocity.figures import scan_colours

_TITLES = {"rpm": "Speed (1,000 rpm)", "column_cm": "Column (cm)", "hours": "Run time (h)"}


def _draw_curve(axes: Axes, result: DesignResult, name: str) -> None:
    title, scale = quantity(result, result.target, result.target_species)
    unit, usual = 1e-3 if name == "rpm" else 1, scale * result.conventional["error"]
    for variable in dict.fromkeys(row["variable"] for row in result.curve_rows):
        if variable.startswith(name):
            rows = [row for row in result.curve_rows if row["variable"] == variable]
            x, y = np.transpose([(row["value"], row["error"]) for row in rows])
            axes.plot(unit * x, scale * y, color=INK, lw=1.3)
    chosen = unit * np.atleast_1d(getattr(result, name))
    axes.plot(chosen, 0 * chosen + scale * result.error, "o", color=ACCENT, label="designed")
    axes.axhline(usual, color="0.5", lw=0.8, ls="--", label="conventional run")
    axes.set_ylim(0, min(axes.get_ylim()[1], 2 * max(usual, scale * result.error)) * 1.05)
    axes.set(xlabel=_TITLES[name], ylabel=f"Error of {result.target} {title[title.rfind('(') :]}")
    legend(axes, loc="lower left")
    plain(axes)


def _draw_scans(axes: Axes, result: DesignResult) -> None:
    colours = scan_colours(np.linspace(0, 1, len(result.signals)))
    for signal, colour in zip(result.signals, colours, strict=True):
        axes.plot(result.radii_cm, signal, color=colour, lw=1)
    loading = sum(own[1] for own in result.simulation["species"])
    if "scans" in result.simulation:
        axes.set_ylim(-0.05 * loading, 1.3 * loading)
    axes.set(xlabel="Radius (cm)", ylabel=f"Expected signal ({result.unit})")
    plain(axes)


def panels(result: DesignResult) -> Panels:
    varied = [n for n in _TITLES if any(r["variable"].startswith(n) for r in result.curve_rows)]
    curves = {name: partial(_draw_curve, result=result, name=name) for name in varied}
    return {**curves, "scans": partial(_draw_scans, result=result)}


def overview(result: DesignResult) -> Figure:
    draws = panels(result).values()
    rows = -(-len(draws) // 2)
    figure = Figure(figsize=(7.5, 2.8 * rows), layout="constrained")
    for k, draw in enumerate(draws):
        draw(figure.add_subplot(rows, 2, k + 1))
    return figure


def plates(result: DesignResult) -> list[Plate]:
    caption = (
        "The error of the target when one choice moves and the others stay, and the scans that "
        "the designed run should give. A flat curve marks a choice that hardly matters."
    )
    return [Plate("design", "How much each choice matters", caption, overview(result))]
