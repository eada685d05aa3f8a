"""Figures of the XFEL results."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, PowerNorm
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain
from jaxsed.xfel.results import (
    FramesResult,
    OrientResult,
    PosedResult,
    ReconstructResult,
    SortResult,
)
from jaxsed.xfel.truth import SimulateResult

_POINTS, _STATES = 20_000, 4
_REASONS = ("used", "blank", "outlying", "unreadable")


class _Part(NamedTuple):
    name: str
    heading: str
    caption: str
    draw: Callable[[FigureBase, Any], None]
    height: float = 3.0


def _some(chosen: NDArray) -> NDArray:
    indices = np.flatnonzero(chosen)
    return indices[:: 1 + len(indices) // _POINTS]


def _dots(axes: Axes, x: NDArray, y: NDArray, labels: NDArray) -> None:
    axes.scatter(x, y, 3, labels % 10, cmap="tab10", vmin=-0.5, vmax=9.5, lw=0, rasterized=True)
    plain(axes)


def _patterns(figure: FigureBase, result: SimulateResult) -> None:
    panel, (x, y, _) = result.detector.panel(), result.scattering.T
    style = {"norm": PowerNorm(0.4, 0, max(result.examples.max(), 1)), "rasterized": True}
    row = figure.subplots(1, len(result.examples), squeeze=False)[0]
    for axes, counts, label in zip(row, result.examples, result.labels, strict=False):
        shown = np.where(result.mask < 2, counts, np.nan)
        if panel is None:
            axes.scatter(y, -x, 2, shown, marker="s", lw=0, **style)
        else:
            axes.imshow(shown.reshape(panel.shape), **style)
        axes.set_title(f"conformer {label}", fontsize=8)
        axes.set(aspect=1, xticks=[], yticks=[])


def _photons(figure: FigureBase, result: FramesResult) -> None:
    axes, photons = figure.subplots(), np.maximum(result.photons, 0.5)
    edges = np.geomspace(photons.min() * 0.99, photons.max() * 1.01, 61)
    for reason, (name, colour) in enumerate(zip(_REASONS, (INK, "0.6", ACCENT, "k"), strict=True)):
        if len(own := photons[result.set_aside == reason]):
            axes.stairs(
                np.histogram(own, edges)[0], edges, color=colour, label=f"{name}: {len(own):,}"
            )
    axes.set(xscale="log", yscale="log", xlabel="Photons", ylabel="Frames")
    legend(axes)
    plain(axes)


def _coordinates(figure: FigureBase, result: SortResult) -> None:
    kept, first = result.labels >= 0, result.coordinates[:, 0]
    left, *rest = figure.subplots(1, 2 + (result.coordinates.shape[1] > 1), squeeze=False)[0]
    edges = np.histogram_bin_edges(first[kept], 80)
    for label in range(len(result.populations)):
        counts = np.histogram(first[result.labels == label], edges)[0]
        left.stairs(counts, edges, fill=True, color=f"C{label}", alpha=0.8)
    left.set(xlabel="Coordinate 0", ylabel="Frames")
    plain(left)
    some = _some(kept)
    points, labels = result.coordinates[some], result.labels[some]
    _dots(rest[0], points[:, 0], result.photons[some], labels)
    rest[0].set(xlabel="Coordinate 0", ylabel="Photons", yscale="log")
    for axes in rest[1:]:
        _dots(axes, points[:, 0], points[:, 1], labels)
        axes.set(xlabel="Coordinate 0", ylabel="Coordinate 1")


def _evidence(figure: FigureBase, result: SortResult) -> None:
    axes, first = figure.subplots(), result.fits[0]["log_likelihood"]
    volumes = [fit["volumes"] for fit in result.fits]
    axes.axhline(0, color="0.5", lw=0.8, ls=":")
    axes.plot(volumes, [fit["log_likelihood"] - first for fit in result.fits], "o-", color=INK)
    axes.set(xlabel="Volumes", ylabel="Gain in log-likelihood per frame", xticks=volumes)
    axes.margins(0.25)
    plain(axes)


def _views(figure: FigureBase, result: PosedResult) -> None:
    states = result.states[:_STATES]
    for axes, state in zip(figure.subplots(1, len(states), squeeze=False)[0], states, strict=True):
        some = _some(result.labels == state["label"])
        turns = Rotation.from_quat(result.quaternions[some], scalar_first=True)
        x, y, z = turns.as_matrix()[:, 2].T
        _dots(axes, np.degrees(np.arctan2(y, x)), z, result.labels[some])
        axes.set(xlabel="Azimuth (degrees)", ylabel="cos(tilt)", xlim=(-180, 180), ylim=(-1, 1))


def _curves(figure: FigureBase, result: PosedResult) -> None:
    panels = [(result.half_correlation, "Half-set correlation", 0.5)]
    if isinstance(result, ReconstructResult):
        panels.append((result.prtf, "Phase-retrieval transfer", np.exp(-1)))
    q = result.shell_radii / (result.wavelength or 1)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (curves, title, level) in zip(row, panels, strict=True):
        for state, curve in zip(result.states, curves, strict=True):
            axes.plot(q, curve, color=f"C{state['label'] % 10}", label=f"state {state['label']}")
        axes.axhline(level, color="0.5", lw=0.8, ls=":")
        name = "1 / resolution (1/Å)" if result.wavelength else r"2 sin $\theta$"
        axes.set(xlabel=name, ylabel=title, ylim=(-0.1, 1.05), xlim=(0, None))
        plain(axes)
    legend(row[0], loc="lower left")


def _maps(figure: FigureBase, result: ReconstructResult) -> None:
    states, side = result.states[:_STATES], result.densities.shape[1]
    grid = figure.subplots(len(states), 4, squeeze=False)
    for row, state, intensity, density in zip(
        grid, states, result.intensities, result.densities, strict=False
    ):
        row[0].imshow(intensity[:, :, side // 2].T, norm=LogNorm(), origin="lower")
        row[0].set_ylabel(f"state {state['label']}" + " (failed)" * (not state["converged"]))
        for axis, axes in enumerate(row[1:]):
            axes.imshow(
                density.sum(axis).T, cmap="gray_r", vmin=0, origin="lower", interpolation="bilinear"
            )
    titles = [
        "intensity",
        *(f"along {axis}, {side * result.density_voxel:.0f} Å wide" for axis in "xyz"),
    ]
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=8)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[])


def _parts(result: Any) -> list[_Part]:
    if isinstance(result, SimulateResult):
        caption = "Patterns at the orientations and fluences of the first frames."
        return [_Part("patterns", "Patterns", caption, _patterns, 1.8)]
    frames = _Part("frames", "Frames", "Photons on the good pixels of each frame.", _photons, 2.6)
    if isinstance(result, SortResult) and not np.ptp(result.coordinates[result.labels >= 0]):
        caption = "With one state there is no coordinate. Further volumes gained too little on "
        caption += "frames that were left out of the fit."
        evidence = _Part("fits", "Number of states", caption, _evidence)
        return [evidence, frames] if len(result.fits) > 1 else [frames]
    if isinstance(result, SortResult):
        caption = "Frames by state. The coordinate should not follow the number of photons."
        return [_Part("coordinates", "Conformations", caption, _coordinates), frames]
    caption = "Agreement by shell. The resolution is where a curve falls to the dotted line."
    parts = [
        _Part("shells", "Resolution", caption, _curves),
        _Part("views", "Orientations", "The beam's direction, on a map of equal areas.", _views),
        frames,
    ]
    if isinstance(result, OrientResult):
        return parts
    caption = (
        "A central section of the intensities, on a log scale, and projections of the density."
    )
    return [_Part("maps", "Maps", caption, _maps, 2.2 * len(result.states[:_STATES])), *parts]


def panels(result: Any) -> Panels:
    """The first plot of each part, and a projection beside the intensities."""
    found = {}
    for part in _parts(result):
        names = ("intensity", "map") if part.name == "maps" else (part.name,)
        found |= subplots_of(lambda figure, part=part: part.draw(figure, result), *names)
    return found


def overview(result: Any) -> Figure:
    parts = _parts(result)[:2]
    heights = [part.height for part in parts]
    figure = Figure(figsize=(9, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(parts), height_ratios=heights)
    for row, part in enumerate(parts):
        part.draw(figure.add_subfigure(grid[row]), result)
    return figure


def plates(result: Any) -> list[Plate]:
    found = []
    for part in _parts(result):
        part.draw(figure := Figure(figsize=(8, part.height), layout="constrained"), result)
        found.append(Plate(part.name, part.heading, part.caption, figure))
    return found
