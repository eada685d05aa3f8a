"""Figures of a sedimentation velocity fit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsed.report.distribution import draw_distribution, mark_column, panel
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.style import plain
from jaxsed.report.velocity import shapes
from jaxsed.report.velocity.words import SYMBOLS
from jaxsed.sv.result import VelocityResult

_SCANS_SHOWN = 24
_POINTS_SHOWN = 300  # per scan


def scan_colours(share: NDArray | float) -> NDArray:
    """Violet for the first scan to red for the last, as users of other programs expect."""
    return np.asarray(colormaps["turbo"](0.04 + 0.9 * share))


def _shown(result: VelocityResult) -> Iterator[tuple[NDArray, NDArray]]:
    """The indices and colour of the points drawn for each of some scans."""
    starts = np.searchsorted(result.point_scan, np.arange(result.n_scans + 1))
    for scan in np.unique(np.linspace(0, result.n_scans - 1, _SCANS_SHOWN).round().astype(int)):
        first, end = starts[scan : scan + 2]
        stride = -(-(end - first) // _POINTS_SHOWN)
        yield np.arange(first, end, stride), scan_colours(scan / (result.n_scans - 1))


def draw_data(axes: Axes, result: VelocityResult) -> None:
    """Points and fitted curves, both less the systematic noise."""
    cleaned = result.sedimenting + result.residuals
    dots: dict[str, Any] = {"ms": 2.6, "mew": 0, "alpha": 0.6, "rasterized": True, "zorder": 1}
    for index, colour in _shown(result):
        radii = result.radius_cm[index]
        axes.plot(radii, cleaned[index], ".", color=colour, **dots)
        axes.plot(radii, result.sedimenting[index], color=0.7 * colour[:3], lw=0.6)
    axes.set(xlim=result.fit_range_cm, ylabel=f"Signal ({result.unit})")
    plain(axes)


def draw_residuals(axes: Axes, result: VelocityResult) -> None:
    residuals, shown = result.residuals, list(_shown(result))
    lines = [np.column_stack([result.radius_cm[index], residuals[index]]) for index, _ in shown]
    colours = [colour for _, colour in shown]
    axes.add_collection(LineCollection(lines, colors=colours, lw=0.4, rasterized=True))
    reach = 1.05 * max(np.abs(line[:, 1]).max() for line in lines) or 1.0
    axes.set(
        xlim=result.fit_range_cm, ylim=(-reach, reach), xlabel="Radius (cm)", ylabel="Residual"
    )
    plain(axes)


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


def draw_sizes(axes: Axes, result: VelocityResult) -> None:
    draw_distribution(axes, result, symbol=SYMBOLS[result.model], unit="S")
    if result.split_s is not None:
        axes.axvline(result.split_s, color="0.6", lw=0.6, ls="-.")
    axes.set_xlabel("Sedimentation coefficient (S)")


def draw_column(axes: Axes, result: VelocityResult) -> None:
    """Whole scans as measured, with the meniscus, the bottom and the fit range."""
    scan, radii, signal = result.raw
    cuts = np.flatnonzero(np.diff(scan)) + 1
    lines = np.split(np.column_stack([radii, signal]), cuts)
    colours = scan_colours(np.linspace(0, 1, len(lines)))
    axes.add_collection(LineCollection(lines, colors=colours, lw=0.5))
    axes.axvspan(*result.fit_range_cm, color="0.93", zorder=0)
    mark_column(axes, result.meniscus_cm, result.bottom_cm)
    low, high = np.quantile(signal, [0.01, 0.97])
    room = 0.5 * (high - low) or 1.0
    axes.autoscale_view()
    axes.set_ylim(
        max(low - room, signal.min() - room / 10), min(high + room, signal.max() + room / 10)
    )
    axes.set(xlabel="Radius (cm)", ylabel=f"Signal ({result.unit})")
    plain(axes)


def _draw_fit(figure: Figure, result: VelocityResult, left: float, right: float) -> None:
    layout = {"left": left, "right": right, "top": 0.98, "bottom": 0.09, "hspace": 0.08}
    panels = figure.subplots(3, sharex=True, height_ratios=(3.4, 1, 1), gridspec_kw=layout)
    for axes, draw in zip(panels, (draw_data, draw_bitmap, draw_residuals), strict=True):
        draw(axes, result)
        axes.yaxis.set_label_coords(-0.11, 0.5)


def panels(result: VelocityResult) -> Panels:
    def against_radius(draw: Callable[[Axes, VelocityResult], None], axes: Axes) -> None:
        draw(axes, result)
        axes.set_xlabel("Radius (cm)")

    radial = {"fit": draw_data, "residuals": draw_residuals, "bitmap": draw_bitmap}
    found: dict[str, Callable[[Axes], None]] = {"distribution": partial(draw_sizes, result=result)}
    found |= {name: partial(against_radius, draw) for name, draw in radial.items()}
    found["column"] = partial(draw_column, result=result)
    if result.transformable and result.peak_rows:
        found["mass"] = partial(shapes.draw_masses, result=result)
    if result.model == "size-shape":
        found["size_shape"] = partial(shapes.draw_shapes, result=result)
    return found


def overview(result: VelocityResult) -> Figure:
    figure = Figure(figsize=(12, 5.5))
    _draw_fit(figure, result, 0.08, 0.53)
    draw_sizes(figure.add_axes((0.61, 0.09, 0.37, 0.89)), result)
    return figure


def plates(result: VelocityResult) -> list[Plate]:
    fit = Figure(figsize=(7, 6))
    _draw_fit(fit, result, 0.13, 0.98)
    found = [
        Plate(
            "distribution",
            "Distribution",
            f"{SYMBOLS[result.model]} against experimental s, with each peak's signal-weighted s "
            "and share of the signal."
            + " The prior is drawn to its own scale."
            * bool(result.prior),
            panel(draw_sizes, result),
        )
    ]
    if result.model == "size-shape":
        caption = "The distribution in s and f/f0, and the same signal on other axes."
        found.append(Plate("size_shape", "Size and shape", caption, shapes.planes(result)))
    if result.transformable and result.peak_rows:
        caption = "c(M). Each mass rests on vbar, the buffer and the f/f0 of the fit."
        found.append(Plate("mass", "Molar mass", caption, panel(shapes.draw_masses, result)))
    return [
        *found,
        Plate(
            "fit",
            "Fit",
            "Top: a selection of the data (points) and the fit (lines), less systematic noise, "
            "from the first scan (violet) to the last (red). Middle: the residuals of all scans, "
            "from -3 rmsd (black) to +3 rmsd (white). A diagonal stripe marks a boundary that the "
            "model misses. Bottom: the residuals of the scans shown. The runs-test Z is near 0 "
            "for independent residuals. Optical noise is correlated between neighbouring radii "
            "and makes it large even for a good fit, so use it to compare fits of the same data.",
            fit,
        ),
        Plate(
            "column",
            "Solution column",
            "A selection of the scans as measured. The shaded radii were fitted.",
            panel(draw_column, result),
        ),
    ]
