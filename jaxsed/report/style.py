"""The colours, axes and legends that all figures share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullFormatter

from jaxsed.report.layout import Captioned, Plate

INK, ACCENT = "#1f4e79", "#c0392b"
SERIES = (INK, ACCENT, "#2e8b57", "#d68910", "#7d3c98", "#148f9f")


class _RoundNumbers(LogLocator):
    """Ticks of a logarithmic axis: decades, or other round numbers if it spans few decades."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = sorted((vmin, vmax))
        if low <= 0 or high > 300 * low:
            return super().tick_values(vmin, vmax)
        if high > 3 * low:
            steps = (1, 2, 5) if high > 10 * low else (1, 2, 3, 5, 7)
            decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            return [step * 10.0**decade for decade in decades for step in steps]
        even = MaxNLocator(4, min_n_ticks=3, steps=(1, 2, 5, 10)).tick_values(low, high)
        return [tick for tick in even if tick > 0]


class _Numbers(Formatter):
    """Digits if they suit the whole axis, and otherwise powers of ten."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        ends = self.axis.get_view_interval() if self.axis else (x,)
        if min(ends) > 1e-4 and max(ends) < 1e6:
            return f"{x:,.6g}"
        digits, _, power = f"{x:.5e}".partition("e")
        factor = "" if float(digits) == 1 else rf"{float(digits):g}{{\times}}"
        return rf"$\mathdefault{{{factor}10^{{{int(power)}}}}}$"


def plain(axes: Axes) -> None:
    """Open the frame, and give logarithmic axes ordinary numbers. It follows the scales."""
    axes.spines[["top", "right"]].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_locator(_RoundNumbers())
            axis.set_major_formatter(_Numbers())
            axis.set_minor_formatter(NullFormatter())


def literal(name: str) -> str:
    """As a label: not mathematics, and not hidden from a legend by a leading underscore."""
    return " " * name.startswith("_") + name.replace("$", r"\$")


def legend(axes: Axes, **place: Any) -> Any:
    return axes.legend(frameon=False, fontsize=8, **place)


def single(draw: Callable[[Axes], object], height: float = 3.8) -> Figure:
    """A figure of one plot."""
    return side_by_side([draw], height)


def side_by_side(draws: Sequence[Callable[[Axes], object]], height: float = 3.8) -> Figure:
    figure = Figure(figsize=(max(4.2 * len(draws), 7), height), layout="constrained")
    for number, draw in enumerate(draws, 1):
        draw(figure.add_subplot(1, len(draws), number))
    return figure


def captioned_plates(heading: str, plots: Captioned) -> list[Plate]:
    """One section, with a figure for each plot."""
    return [
        Plate(name, "" if number else heading, caption, single(draw))
        for number, (name, (caption, draw)) in enumerate(plots.items())
    ]
