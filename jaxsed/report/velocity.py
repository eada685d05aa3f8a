"""Figures of a sedimentation velocity fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsed.sv.result import VelocityResult

_SCANS_SHOWN = 24
_POINTS_SHOWN = 300  # per scan
_INK, _ACCENT = "#1f4e79", "#c0392b"


def _colours(share: NDArray | float) -> NDArray:
    """Violet for the first scan to red for the last, as users of other programs expect."""
    return np.asarray(colormaps["turbo"](0.04 + 0.9 * share))


def _shown(result: VelocityResult) -> Iterator[tuple[NDArray, NDArray]]:
    """The indices and colour of the points drawn for each of some scans."""
    starts = np.searchsorted(result.point_scan, np.arange(result.n_scans + 1))
    for scan in np.unique(np.linspace(0, result.n_scans - 1, _SCANS_SHOWN).round().astype(int)):
        first, end = starts[scan : scan + 2]
        stride = -(-(end - first) // _POINTS_SHOWN)
        yield np.arange(first, end, stride), _colours(scan / (result.n_scans - 1))


def _plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def draw_data(axes: Axes, result: VelocityResult) -> None:
    """Points and fitted curves, both less the systematic noise."""
    cleaned = result.model + result.residuals
    dots: dict[str, Any] = {"ms": 2.6, "mew": 0, "alpha": 0.6, "rasterized": True, "zorder": 1}
    for index, colour in _shown(result):
        radii = result.radius_cm[index]
        axes.plot(radii, cleaned[index], ".", color=colour, **dots)
        axes.plot(radii, result.model[index], color=0.7 * colour[:3], lw=0.6)
    axes.set(xlim=result.fit_range_cm, ylabel=f"Signal ({result.unit})")
    _plain(axes)


def draw_residuals(axes: Axes, result: VelocityResult) -> None:
    residuals, shown = result.residuals, list(_shown(result))
    lines = [np.column_stack([result.radius_cm[index], residuals[index]]) for index, _ in shown]
    colours = [colour for _, colour in shown]
    axes.add_collection(LineCollection(lines, colors=colours, lw=0.4, rasterized=True))
    reach = 1.05 * max(np.abs(line[:, 1]).max() for line in lines) or 1.0
    axes.set(
        xlim=result.fit_range_cm, ylim=(-reach, reach), xlabel="Radius (cm)", ylabel="Residual"
    )
    _plain(axes)


def draw_bitmap(axes: Axes, result: VelocityResult) -> None:
    """Every residual, from black at -3 rmsd to white at +3. A diagonal is a misfit boundary."""
    low, high = result.fit_range_cm
    columns = int(np.clip(np.median(np.bincount(result.point_scan)) / 2, 5, 600))
    column = np.minimum((result.radius_cm - low) / (high - low) * columns, columns - 1).astype(int)
    pixel, size = result.point_scan * columns + column, result.n_scans * columns
    counts = np.bincount(pixel, minlength=size)
    image = np.bincount(pixel, result.residuals, size) / np.maximum(counts, 1)
    axes.imshow(
        image.reshape(-1, columns),
        cmap="gray",
        vmin=-3 * result.rmsd,
        vmax=3 * result.rmsd,
        extent=(low, high, result.n_scans + 0.5, 0.5),
        aspect="auto",
        interpolation="none",
    )
    axes.set(ylabel="Scan", yticks=[1, result.n_scans])
    axes.set_yticklabels(result.scan_number[[0, -1]].astype(str))


def _s_limits(result: VelocityResult, major: list[float]) -> tuple[float, float]:
    """The whole grid, unless a long thin tail would squeeze the major peaks."""
    chosen = [abs(row[end]) for row in result.range_rows for end in ("s_low", "s_high")]
    reach = max([4 * np.abs(major).max(), *chosen]) if major else np.inf
    return max(min(result.s[0], 0), -reach), min(max(result.s[-1], 0), reach)


def draw_distribution(axes: Axes, result: VelocityResult) -> None:
    """c(s), scaled to its peaks. A dashed copy magnifies the minor ones."""
    s, c, peaks = result.s, result.c, result.peak_rows
    summits = [
        np.argmax(np.where((s >= peak["s_low"]) & (s <= peak["s_high"]), c, -1)) for peak in peaks
    ]
    top = (c[summits].max() if peaks else c.max()) or 1.0
    axes.fill_between(s, c, color=_INK, alpha=0.12, lw=0)
    axes.plot(s, c, color=_INK, lw=1.4)
    if any(0 < c[summit] < 0.04 * top for summit in summits):
        axes.plot(s, 10 * c, color=_INK, lw=0.7, ls="--", alpha=0.6, label="magnified 10 times")
        axes.legend(frameon=False, fontsize=8, loc="upper right")
    major = []
    for peak, summit in zip(peaks, summits, strict=True):
        if peak["fraction"] >= 0.1 or (peak["fraction"] >= 0.02 and c[summit] > 0.003 * top):
            major.append(peak["s"])
            axes.annotate(
                f"{peak['s']:.3g} S\n{peak['fraction']:.1%}",
                (s[summit], c[summit]),
                xytext=(0, 3),
                textcoords="offset points",
                ha="center",
                fontsize=8,
                bbox={"fc": "white", "ec": "none", "alpha": 0.7, "pad": 0.5},
            )
    for row in result.range_rows:
        axes.axvspan(row["s_low"], row["s_high"], color=_ACCENT, alpha=0.07, lw=0)
    axes.set(
        xlim=_s_limits(result, major),
        ylim=(0, 1.2 * top),
        xlabel="Sedimentation coefficient (S)",
        ylabel=f"c(s) ({result.unit}/S)",
    )
    _plain(axes)


def draw_column(axes: Axes, result: VelocityResult) -> None:
    """Whole scans as measured, with the meniscus, the bottom and the fit range."""
    scan, radii, signal = result.raw
    cuts = np.flatnonzero(np.diff(scan)) + 1
    lines = np.split(np.column_stack([radii, signal]), cuts)
    colours = _colours(np.linspace(0, 1, len(lines)))
    axes.add_collection(LineCollection(lines, colors=colours, lw=0.5))
    axes.axvspan(*result.fit_range_cm, color="0.93", zorder=0)
    for name, radius in (("meniscus", result.meniscus_cm), ("bottom", result.bottom_cm)):
        axes.axvline(radius, color=_ACCENT, lw=0.8, ls="--")
        axes.text(
            radius, 1.01, name, color=_ACCENT, ha="center", transform=axes.get_xaxis_transform()
        )
    low, high = np.quantile(signal, [0.01, 0.97])
    room = 0.5 * (high - low) or 1.0
    axes.autoscale_view()
    axes.set_ylim(
        max(low - room, signal.min() - room / 10), min(high + room, signal.max() + room / 10)
    )
    axes.set(xlabel="Radius (cm)", ylabel=f"Signal ({result.unit})")
    _plain(axes)


def _draw_fit(figure: Figure, result: VelocityResult, left: float, right: float) -> None:
    layout = {"left": left, "right": right, "top": 0.98, "bottom": 0.09, "hspace": 0.08}
    panels = figure.subplots(3, sharex=True, height_ratios=(3.4, 1, 1), gridspec_kw=layout)
    for axes, draw in zip(panels, (draw_data, draw_bitmap, draw_residuals), strict=True):
        draw(axes, result)
        axes.yaxis.set_label_coords(-0.11, 0.5)


def overview(result: VelocityResult) -> Figure:
    figure = Figure(figsize=(12, 5.5))
    _draw_fit(figure, result, 0.08, 0.53)
    draw_distribution(figure.add_axes((0.61, 0.09, 0.37, 0.89)), result)
    return figure


def report_figures(result: VelocityResult) -> dict[str, Figure]:
    """The report's figures, by the name of their file."""
    figures = {"fit": Figure(figsize=(7, 6))}
    _draw_fit(figures["fit"], result, 0.13, 0.98)
    for name, draw in (("distribution", draw_distribution), ("column", draw_column)):
        figures[name] = Figure(figsize=(7, 3.8))
        draw(figures[name].add_axes((0.13, 0.14, 0.85, 0.79)), result)
    return figures
