"""Disorder along each sequence."""

import numpy as np
from matplotlib.figure import Figure

from jaxsed.assays.sequences.result import SequenceResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, plain

_MOST = 8


def _draw(figure: Figure, result: SequenceResult) -> None:
    rows = result.sequences[:_MOST]
    panels = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, row, (disorder, _) in zip(panels, rows, result.profiles(), strict=False):
        length = row["length"]
        axes.plot(np.arange(1, length + 1), disorder, color=INK, lw=1)
        spans = [(first - 0.5, last - first + 1) for first, last in row["stretches"]]
        axes.broken_barh(spans, (0, 1), color=ACCENT, alpha=0.22, lw=0)
        tags = [(0.5, row["tag_n"]), (length + 0.5 - row["tag_c"], row["tag_c"])]
        axes.broken_barh(tags, (1.02, 0.08), color="0.3", lw=0)
        axes.set(xlim=(0.5, length + 0.5), ylim=(0, 1.1), yticks=(0, 0.5, 1), ylabel="Disorder")
        title = f"{row['name'][:60]}: Dis_max {row['dis_max']}"
        axes.set_title(title, loc="left", fontsize=9, pad=3, parse_math=False)
        axes.tick_params(labelsize=8)
        plain(axes)
    panels[-1].set_xlabel("Residue")


def panels(result: SequenceResult) -> Panels:
    names = (f"disorder_{index}" for index in range(min(result.count, _MOST)))
    return subplots_of(lambda figure: _draw(figure, result), *names, xlabel="Residue")


def overview(result: SequenceResult) -> Figure:
    height = 0.55 + 1.3 * min(result.count, _MOST)
    _draw(figure := Figure(figsize=(8, height)), result)
    figure.subplots_adjust(0.08, 0.5 / height, 0.98, 1 - 0.25 / height, hspace=0.6)
    return figure


def _all(result: SequenceResult) -> Figure:
    figure = Figure(figsize=(7, 3.6))
    axes = figure.add_subplot()
    mass, stretch = np.array([(row["mw"] / 1000, row["dis_max"]) for row in result.sequences]).T
    axes.plot(mass, stretch, ".", color=INK, alpha=0.6, rasterized=len(mass) > 2000)
    axes.axvline(36.3, color=ACCENT, lw=0.8)
    axes.axhline(19, color=ACCENT, lw=0.8)
    axes.set(xlabel="MW (kDa)", ylabel="Dis_max")
    plain(axes)
    figure.subplots_adjust(0.1, 0.14, 0.98, 0.97)
    return figure


def plates(result: SequenceResult) -> list[Plate]:
    caption = (
        "The probability of disorder. Shading marks the stretches that count for Dis_max, and a "
        "bar marks the tag." + f" Only the first {_MOST} are drawn." * (result.count > _MOST)
    )
    found = [Plate("disorder", "Disorder", caption, overview(result))]
    if result.count > _MOST:
        found.append(Plate("sequences", "", "All sequences, and HyXG-1's cuts.", _all(result)))
    return found
