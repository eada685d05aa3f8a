"""An embedding's scatter plots, spectrum and kernel width."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from jaxsed.manifold.results import (
    DiffusionResult,
    EmbeddingResult,
    GraphResult,
    GtmResult,
    IsomapResult,
)
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain

_MOST_POINTS, _MOST_COMPONENTS = 20_000, 4


def _dots(axes: Axes, x: NDArray, y: NDArray, shade: NDArray | None) -> None:
    colour = {"color": INK} if shade is None else {"c": shade, "cmap": "viridis"}
    size = float(np.clip(6000 / len(x), 0.6, 14))
    axes.scatter(x, y, s=size, linewidths=0, rasterized=True, **colour)  # pyright: ignore[reportArgumentType]
    plain(axes)


def _scatter(figure: FigureBase, coordinates: NDArray, rows: NDArray) -> None:
    """Pairs of the first coordinates, coloured by row so that any order in the input shows."""
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _MOST_POINTS), replace=False)
    points, count = coordinates[rows], coordinates.shape[1]
    if count == 1:
        left, right = figure.subplots(1, 2)
        left.hist(points[:, 0], 60, color=INK)
        left.set(xlabel="Coordinate 0", ylabel="Points")
        plain(left)
        _dots(right, rows, points[:, 0], None)
        right.set(xlabel="Row of the input", ylabel="Coordinate 0")
        return
    pairs = [(0, 1), (0, 2), (1, 2)][: 1 if count == 2 else 3]
    for axes, (x, y) in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        _dots(axes, points[:, x], points[:, y], rows)
        axes.set(xlabel=f"Coordinate {x}", ylabel=f"Coordinate {y}", box_aspect=1)


def _series(axes: Axes, values: NDArray | list[float], xlabel: str, ylabel: str) -> None:
    axes.plot(values, "o-", ms=4, color=INK)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    plain(axes)


def _spectrum(axes: Axes, values: NDArray | list[float], xlabel: str, ylabel: str) -> None:
    _series(axes, values, xlabel, ylabel)
    if axes.get_yscale() == "linear":
        axes.set_ylim(0, 1.08 * max(values) or 1)


def _diffusion(left: Axes, right: Axes, result: DiffusionResult) -> None:
    rates = np.maximum(1 - result.eigenvalues, 1e-16)
    left.set_yscale("log" if rates[-1] > 200 * rates[0] else "linear")
    _spectrum(left, rates, "Coordinate", "1 - eigenvalue")
    right.loglog(*result.ferguson_curve, color=INK)
    right.axvline(result.ferguson_width, color="0.5", ls=":", label="steepest")
    right.axvline(result.width, color=ACCENT, ls="--", label="used")
    right.set(xlabel="Kernel width", ylabel="Sum of a point's weights")
    legend(right)
    plain(right)


def _gtm(left: Axes, right: Axes, result: GtmResult) -> None:
    points, centers = (
        np.pad(a, [(0, 0), (0, 1)]).T for a in (result.preview, result.preview_centers)
    )
    _dots(left, points[0], points[1], None)
    curve = result.latent in ("line", "circle")
    if result.latent == "circle":
        centers = np.hstack([centers, centers[:, :1]])
    left.plot(centers[0], centers[1], "-" if curve else ".", color=ACCENT, ms=1.5, rasterized=True)
    left.ticklabel_format(scilimits=(-3, 4))
    left.set(xlabel="First principal axis", ylabel="Second principal axis")
    _series(right, result.log_likelihoods, "Step", "Log-likelihood per point")


def _checks(figure: FigureBase, result: EmbeddingResult) -> str:
    """Draws the method's own two plots, and returns their caption."""
    left, right = figure.subplots(1, 2)
    if isinstance(result, DiffusionResult):
        _diffusion(left, right, result)
        return "The spectrum, and Ferguson's plot of the kernel's sum against a fixed width."
    if isinstance(result, IsomapResult):
        _spectrum(left, result.eigenvalues, "Coordinate", "Eigenvalue")
        _spectrum(right, result.residual_variances, "Last coordinate used", "Residual variance")
        return "The spectrum, and how much of the paths' lengths remains unexplained."
    assert isinstance(result, GtmResult)
    _gtm(left, right, result)
    return "The fitted manifold (red) among the points, and the progress of the fit."


def _groups(result: EmbeddingResult) -> list[NDArray]:
    if not isinstance(result, GraphResult):
        return [np.arange(result.count)]
    labels = range(min(result.component.max() + 1, _MOST_COMPONENTS))
    groups = [np.flatnonzero(result.component == label) for label in labels]
    return groups[:1] + [rows for rows in groups[1:] if len(rows) > 2]


def panels(result: EmbeddingResult) -> Panels:
    rows = _groups(result)[0]
    return {
        **subplots_of(lambda figure: _scatter(figure, result.coordinates, rows), "coordinates"),
        **subplots_of(
            lambda figure: _checks(figure, result),
            *(("manifold", "progress") if isinstance(result, GtmResult) else ("spectrum", "check")),
        ),
    }


def overview(result: EmbeddingResult) -> Figure:
    figure = Figure(figsize=(8, 5.8), layout="constrained")
    top, bottom = figure.subfigures(2, 1)  # pyright: ignore[reportGeneralTypeIssues]
    _scatter(top, result.coordinates, _groups(result)[0])
    _checks(bottom, result)
    return figure


def plates(result: EmbeddingResult) -> list[Plate]:
    found, several = [], isinstance(result, GraphResult) and result.component.any()
    for label, rows in enumerate(_groups(result)):
        _scatter(figure := Figure(figsize=(8, 2.9), layout="constrained"), result.coordinates, rows)
        caption = f"Component {label}, of {len(rows):,} points. " * int(several)
        caption += f"A random {_MOST_POINTS:,} points are drawn. " * (len(rows) > _MOST_POINTS)
        if result.coordinates.shape[1] > 1:
            caption += "Colour runs from the first row of the input (dark) to the last (yellow)."
        found.append(Plate(f"coordinates_{label}", "" if label else "Coordinates", caption, figure))
    caption = _checks(figure := Figure(figsize=(8, 3), layout="constrained"), result)
    return [*found, Plate("spectrum", "Checks", caption, figure)]
