"""A distribution with its peaks, beside its prior and the answer without that prior."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.auc.result import DistributionResult

INK, ACCENT = "#1f4e79", "#c0392b"


def plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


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
        axes.plot(x, shape, color=ACCENT, lw=1, ls=":", label="\n".join(used).replace("$", r"\$"))
    if any(0 < c[summit] < 0.04 * top for summit in summits):
        axes.plot(x, 10 * c, color=INK, lw=0.7, ls="--", alpha=0.6, label="magnified 10 times")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=8, loc="best" if result.prior else "upper right")
    major = [
        (peak, summit)
        for peak, summit in zip(peaks, summits, strict=True)
        if peak["fraction"] >= 0.1 or (peak["fraction"] >= 0.02 and c[summit] > 0.003 * top)
    ]
    low, high = _limits(result, [peak[name] for peak, _ in major])
    for peak, summit in major:
        # The label of a close neighbour moves aside, away from it, as does one at an end.
        gaps = x[summit] - x[[other for _, other in major]]
        side = int(np.sign(gaps[np.abs(gaps) < 0.09 * (high - low)].sum()))
        side = {0: 1, 19: -1}.get(min(int(20 * (x[summit] - low) / (high - low)), 19), side)
        axes.annotate(
            f"{peak[name]:.{4 if peak[name] >= 1000 else 3}g} {unit}\n{peak['fraction']:.1%}",
            (x[summit], c[summit]),
            xytext=(0, 3),
            textcoords="offset points",
            ha=("right", "center", "left")[side + 1],
            fontsize=8,
            bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5},
        )
    for row in result.range_rows:
        axes.axvspan(row[f"{name}_low"], row[f"{name}_high"], color=ACCENT, alpha=0.07, lw=0)
    axes.set(xlim=(low, high), ylim=(0, 1.2 * top), ylabel=f"{symbol} ({result.unit}/{unit})")
    plain(axes)


def panel(draw: Callable[[Axes, Any], None], result: DistributionResult) -> Figure:
    """A figure of one plot, as wide as the report."""
    figure = Figure(figsize=(7, 3.8))
    draw(figure.add_axes((0.13, 0.14, 0.85, 0.79)), result)
    return figure
