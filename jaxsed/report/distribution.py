"""What the figures of both centrifuge fits share: the distribution, and the column's ends."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.auc.result import DistributionResult
from jaxsed.report.labels import label_peaks
from jaxsed.report.style import ACCENT, INK, legend, literal, plain


def _limits(result: DistributionResult, major: list[float]) -> tuple[float, float]:
    """The whole grid, unless a long thin tail would squeeze the major peaks."""
    grid, name = result.grid, result.quantity
    chosen = [abs(row[f"{name}_{end}"]) for row in result.range_rows for end in ("low", "high")]
    reach = max([4 * np.abs(major).max(), *chosen]) if major else np.inf
    return max(min(grid[0], 0), -reach), min(max(grid[-1], 0), reach)


def draw_distribution(axes: Axes, result: DistributionResult, *, symbol: str, unit: str) -> None:
    """Scaled to its peaks, with a dashed copy that magnifies minor ones. x is left unlabelled."""
    x, c, peaks, name = result.grid, result.c, result.peak_rows, result.quantity
    inside = [(x >= peak[f"{name}_low"]) & (x <= peak[f"{name}_high"]) for peak in peaks]
    summits = [np.argmax(np.where(own, c, -1)) for own in inside]
    top = (c[summits].max() if peaks else c.max()) or 1.0
    axes.fill_between(x, c, color=INK, alpha=0.12, lw=0)
    axes.plot(x, c, color=INK, lw=1.4, label="with the prior" if result.prior else None, zorder=3)
    if result.prior:
        axes.plot(x, result.c_flat, color="0.45", lw=1.1, label="with a flat prior")
        used = textwrap.wrap("prior: " + "; ".join(result.prior), 32, max_lines=4)
        shape = top * result.c_prior / result.c_prior.max()
        axes.plot(x, shape, color=ACCENT, lw=1, ls=":", label=literal("\n".join(used)))
    if any(0 < c[summit] < 0.04 * top for summit in summits):
        axes.plot(x, 10 * c, color=INK, lw=0.7, ls="--", alpha=0.6, label="magnified 10 times")
    major = [
        (peak, summit)
        for peak, summit in zip(peaks, summits, strict=True)
        if peak["fraction"] >= 0.1 or (peak["fraction"] >= 0.02 and c[summit] > 0.003 * top)
    ]
    low, high = _limits(result, [peak[name] for peak, _ in major])
    for row in result.range_rows:
        axes.axvspan(row[f"{name}_low"], row[f"{name}_high"], color=ACCENT, alpha=0.07, lw=0)
    axes.set(xlim=(low, high), ylim=(0, 1.2 * top), ylabel=f"{symbol} ({result.unit}/{unit})")
    labels = []
    for peak, summit in sorted(major, key=lambda pair: -c[pair[1]]):
        size = f"{peak[name]:,.0f}" if abs(peak[name]) >= 999.5 else f"{peak[name]:.3g}"
        labels.append((x[summit], c[summit], f"{size} {unit}\n{peak['fraction']:.1%}"))
    label_peaks(axes, np.column_stack([x, c]), labels)
    if axes.get_legend_handles_labels()[0]:
        legend(axes, loc="best")
    plain(axes)


def mark_column(axes: Axes, meniscus_cm: float, bottom_cm: float) -> None:
    above = {"color": ACCENT, "ha": "center", "transform": axes.get_xaxis_transform()}
    for name, radius in (("meniscus", meniscus_cm), ("bottom", bottom_cm)):
        axes.axvline(radius, color=ACCENT, lw=0.8, ls="--")
        axes.text(radius, 1.01, name, **above)


def panel(draw: Callable[[Axes, Any], None], result: DistributionResult) -> Figure:
    """A figure of one plot, as wide as the report."""
    figure = Figure(figsize=(7, 3.8))
    draw(figure.add_axes((0.13, 0.14, 0.85, 0.79)), result)
    return figure
