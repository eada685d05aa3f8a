"""For each group of comparable jobs: their curves overlaid, and their headline values."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxsed.report.layout import Plate
from jaxsed.report.style import ACCENT, INK, legend, literal, plain, single

if TYPE_CHECKING:
    from jaxsed.batch.result import BatchResult

type Group = dict[str, Any]

_MOST_GROUPS, _MOST_NAMED, _MOST_VECTORS = 24, 6, 300
_LOGARITHMIC = "assay dls"
_STANDOUT = (ACCENT, "#e67e22", "#8e44ad", "#16a085", "#d81b8c", "#7f6000")


def _name(row: dict[str, Any]) -> str:
    return literal(row["name"][-40:])


def _overlay(axes: Axes, result: "BatchResult", group: Group) -> None:
    lines, odd, ends = [], [], []
    for index in group["members"]:
        x, y = result.curves[index][:, np.isfinite(result.curves[index][0])]
        if len(x) < 2:
            continue
        # A steep rise at a grid's first point is baseline, and must not flatten the peaks.
        y = y / (y[len(y) // 25 :].max() or y.max() or 1.0)
        if (seen := np.flatnonzero(y > 0.01)).size:
            ends.extend(x[[max(seen[0] - 2, 0), min(seen[-1] + 2, len(x) - 1)]])
        (odd if result.jobs[index]["outlier"] else lines).append((index, np.column_stack([x, y])))
    many = len(group["members"]) > _MOST_VECTORS
    for curves, colour in ((lines, INK), (odd[_MOST_NAMED:], ACCENT)):
        alpha = float(np.clip(3 / np.sqrt(len(curves) + 20), 0.05, 1))
        style = {"colors": colour, "linewidths": 0.8, "alpha": alpha, "rasterized": many}
        axes.add_collection(LineCollection([curve for _, curve in curves], **style))
    for (index, curve), colour in zip(odd, _STANDOUT, strict=False):
        axes.plot(*curve.T, color=colour, lw=1.3, label=_name(result.jobs[index]))
    if odd:
        legend(axes, title="Outliers", title_fontsize=8, loc="upper right")
    if result.jobs[group["members"][0]]["command"] == _LOGARITHMIC:
        axes.set_xscale("log")
    if ends and min(ends) < max(ends):
        axes.set_xlim(min(ends), max(ends))
    axes.set(xlabel=group["axes"][0], ylabel=f"{group['axes'][1]}, over its peak", ylim=(0, 1.1))
    plain(axes)


def _values(axes: Axes, result: "BatchResult", group: Group, column: str) -> None:
    rows = {n: result.jobs[n] for n in group["members"] if column in result.jobs[n]}
    odd = [n for n, row in rows.items() if column in row["outlier"]]
    style = {"ms": 4 if len(rows) < 100 else 2, "rasterized": len(rows) > _MOST_VECTORS}
    axes.plot(list(rows), [row[column] for row in rows.values()], "o", color=INK, **style)
    axes.plot(odd, [rows[n][column] for n in odd], "o", color=ACCENT, ms=5)
    for n in odd if len(odd) <= _MOST_NAMED else ():
        side = "left" if n < np.mean(axes.get_xlim()) else "right"
        place = n, rows[n][column]
        aside = {"xytext": (6 if side == "left" else -6, 0), "textcoords": "offset points"}
        axes.annotate(_name(rows[n]), place, size=7, color=ACCENT, ha=side, va="center", **aside)
    if column in group["usual"]:
        low, middle, high = group["usual"][column]
        axes.axhspan(middle if low is None else low, high, color=INK, alpha=0.08, lw=0)
        axes.axhline(middle, color="0.5", lw=0.7)
    axes.set_title(column, fontsize=9, loc="left")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.margins(y=0.15)
    plain(axes)


def _columns(result: "BatchResult", group: Group) -> list[str]:
    rows = [result.jobs[index] for index in group["members"]]
    return [name for name in result.headlines[rows[0]["command"]] if any(name in r for r in rows)]


def _tally(axes: Axes, result: "BatchResult") -> None:
    counts = {"failed": result.failed, "skipped": result.skipped, "done": result.done}
    axes.bar_label(axes.barh(list(counts), list(counts.values()), color=[ACCENT, "0.6", INK]))
    axes.set_xlabel("Jobs")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    plain(axes)


def panels(result: "BatchResult") -> dict[str, Callable[[Axes], None]]:
    curved = [group for group in result.groups if group["axes"]]
    found = {group["name"]: partial(_overlay, result=result, group=group) for group in curved}
    return {**found, "jobs": partial(_tally, result=result)}


def overview(result: "BatchResult") -> Figure:
    return single(next(iter(panels(result).values())))


def plates(result: "BatchResult") -> list[Plate]:
    found = []
    for number, group in enumerate(result.groups[:_MOST_GROUPS], 1):
        heading, columns = group["name"], _columns(result, group)
        if group["axes"]:
            caption = f"The curves of {len(group['members']):,} jobs, each scaled to its peak."
            figure = single(partial(_overlay, result=result, group=group))
            found.append(Plate(f"overlay-{number}", heading, caption, figure))
            heading = ""
        if columns and len(group["members"]) > 1:
            figure = Figure(figsize=(7, 0.5 + 1.2 * len(columns)), layout="constrained")
            stack = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
            for axes, column in zip(stack, columns, strict=True):
                _values(axes, result, group, column)
            stack[-1].set_xlabel("Row of summary.csv, from 0")
            caption = "Headline values. Those beyond the shaded band about the median are outliers."
            found.append(Plate(f"values-{number}", heading, caption, figure))
    tally = partial(_tally, result=result)
    return found or [Plate("values-0", "", "What became of the jobs.", single(tally, 1.6))]
