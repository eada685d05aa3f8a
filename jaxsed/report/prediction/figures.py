"""Each data set beside what the pool can predict for it, and the singular values."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.ensemble.prediction_result import PredictionResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.rank import figures as ranks
from jaxsed.report.style import ACCENT, INK, legend, literal, plain, single

_QUANTITIES = {"rdc": "RDC (Hz)", "saxs": "Intensity", "pcs": "PCS (ppm)", "pre": "Rate (1/s)"}


def _draw(axes: Axes, result: PredictionResult, index: int) -> None:
    about, rows = result.descriptions[index], result.rows()[index]
    low, mean, high = result.spread[rows].T + result.datasets[index].get("background", 0)
    x, curve = np.arange(len(mean)), about["kind"] == "saxs"
    if curve:
        x = np.array(about["labels"], float)
        axes.set(xlabel="q (1/Å)", yscale="log")
    else:
        shown = x[:: -(-len(x) // 12)]
        names = [literal(about["labels"][k]) for k in shown]
        axes.set_xticks(shown, names, fontsize=7, rotation=35, ha="right")
    step = None if curve else "mid"
    axes.fill_between(
        x, low, high, step=step, color=INK, alpha=0.2, lw=0, label="range of the pool"
    )
    axes.plot(x, mean, color=INK, lw=1, ds="default" if curve else "steps-mid", label="its mean")
    axes.plot(
        x,
        result.measured[rows],
        ".",
        ms=2 if curve else 5,
        color=ACCENT,
        label="measured",
        zorder=1.5,
    )
    if about["kind"] == "pre":
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale_view()
    axes.set_ylabel(_QUANTITIES[about["kind"]])
    axes.set_title(about["name"], fontsize=10, parse_math=False)
    legend(axes)
    plain(axes)


def panels(result: PredictionResult) -> Panels:
    draws = {
        f"dataset_{index}": partial(_draw, result=result, index=index)
        for index in range(len(result.datasets))
    }
    return {**draws, **ranks.panels(result)}


def overview(result: PredictionResult) -> Figure:
    count = len(result.datasets)
    columns, lines = min(count, 2), -(-count // 2)
    figure = Figure(figsize=(6 * columns, 3.6 * lines), layout="constrained")
    for index in range(count):
        _draw(figure.add_subplot(lines, columns, index + 1), result, index)
    return figure


def plates(result: PredictionResult) -> list[Plate]:
    found = ranks.plates(result)
    for index, about in enumerate(result.descriptions):
        figure = single(partial(_draw, result=result, index=index))
        caption = "No ensemble from this pool reaches a point outside the band"
        caption += ", unless the fitted scale moves it there." if about["scaled"] else "."
        found.append(Plate(f"{about['name']}-range", "" if index else "Data", caption, figure))
    return found
