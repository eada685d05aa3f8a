"""Figures of the cryo-EM analyses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from jaxsed.cryoem.results import MapResult, OrientResult, SortResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain

type _Any = MapResult | SortResult
_POINTS = 5000


def _maps(result: _Any) -> dict[str, NDArray]:
    if isinstance(result, SortResult):
        return dict(zip(result.map_names, result.maps, strict=True))
    return {"map": result.map}


def _picture(axes: Axes, values: NDArray, colors: str, limits: tuple[float, float]) -> None:
    axes.imshow(values, cmap=colors, vmin=limits[0], vmax=limits[1], origin="lower")
    axes.set(xticks=[], yticks=[])


def _draw_maps(figure: FigureBase, result: _Any) -> None:
    """Sums along each axis, with sections of one map or the differences of several."""
    maps = _maps(result)
    sums = np.array([[values.sum(axis) for axis in range(3)] for values in maps.values()])
    limits, first = (sums.min(), sums.max()), next(iter(maps.values()))
    grid = figure.subplots(max(len(maps), 2), 3 if len(maps) == 1 else 6, squeeze=False)
    changes = sums - sums.mean(0)
    reach = np.abs(changes).max() + 1e-30
    for axis, letter in enumerate("zyx"):
        grid[0, axis].set_title(f"along {letter}", fontsize=9)
        for row, name in enumerate(maps):
            _picture(grid[row, axis], sums[row, axis], "gray", limits)
            grid[row, 0].set_ylabel(name.replace("_", " "))
            if len(maps) > 1:
                _picture(grid[row, 3 + axis], changes[row, axis], "RdBu_r", (-reach, reach))
                grid[0, 3 + axis].set_title("less the mean", fontsize=9)
        if len(maps) == 1:
            section = first.take(result.box // 2, axis)
            _picture(grid[1, axis], section, "gray", (first.min(), first.max()))
            grid[1, 0].set_ylabel("central section")


def _draw_fsc(axes: Axes, result: _Any) -> None:
    for name, curve in zip(_maps(result), np.atleast_2d(result.fsc), strict=True):
        axes.plot(result.frequencies, curve, lw=1.4, label=name.replace("_", " "))
    axes.axhline(0.143, color="0.5", lw=0.8, ls="--")
    axes.set(xlabel="Frequency (1/Å)", ylabel="FSC of the half maps", ylim=(-0.1, 1.03), xlim=0)
    if len(_maps(result)) > 1:
        legend(axes)
    plain(axes)


def _draw_views(axes: Axes, result: _Any) -> None:
    image = axes.imshow(
        result.views, origin="lower", extent=(-180, 180, -1, 1), aspect="auto", vmin=0
    )
    axes.set(xlabel="rot (degrees)", ylabel="cos(tilt)", xticks=range(-180, 181, 90))
    axes.figure.colorbar(image, ax=axes, label="Particles")


def _draw_coordinates(pair: NDArray, result: SortResult) -> None:
    histogram, scatter = pair
    first, labels = result.coordinates[:, 0], result.map_labels
    low, high = np.quantile(first, [0.0005, 0.9995])
    edges = np.linspace(low - 1e-6, high + 1e-6, 80)
    parts = [first[labels == n] for n in range(len(result.maps))]
    histogram.hist(parts, edges, stacked=True, histtype="stepfilled")
    histogram.set(xlabel="Coordinate 0", ylabel="Particles")
    few = np.random.default_rng(0).permutation(result.count)[:_POINTS]
    other = result.coordinates.shape[1] > 1
    second = result.coordinates[few, 1] if other else few
    colors = [f"C{label}" for label in labels[few]]
    scatter.scatter(first[few], second, s=3, c=colors, lw=0, rasterized=True)
    scatter.set(xlabel="Coordinate 0", ylabel="Coordinate 1" if other else "Particle")
    plain(histogram)
    plain(scatter)


def _draw_eigenvalues(axes: Axes, result: OrientResult) -> None:
    numbers = np.arange(len(result.eigenvalues)) + 1
    colors = [INK if number <= 9 else ACCENT for number in numbers]
    axes.bar(numbers, 1 - np.array(result.eigenvalues), color=colors)
    axes.set(xlabel="Eigenfunction", ylabel="1 - eigenvalue", xticks=numbers)
    plain(axes)


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def panels(result: _Any) -> Panels:
    found = {}
    if isinstance(result, SortResult):
        names = "histogram", "coordinates"
        found |= subplots_of(lambda figure: _draw_coordinates(figure.subplots(2), result), *names)
    found |= subplots_of(lambda figure: _draw_maps(figure, result), "map")
    found["fsc"] = lambda axes: _draw_fsc(axes, result)
    found["views"] = lambda axes: _draw_views(axes, result)
    return found


def overview(result: _Any) -> Figure:
    figure = _figure(11, 5.5)
    grid = figure.add_gridspec(1, 2, width_ratios=(3, 2))
    _draw_maps(figure.add_subfigure(grid[0]), result)
    panels = figure.add_subfigure(grid[1]).subplots(2)
    if isinstance(result, SortResult):
        _draw_coordinates(panels, result)
    else:
        _draw_fsc(panels[0], result)
        _draw_views(panels[1], result)
    return figure


def plates(result: _Any) -> list[Plate]:
    count, found = len(_maps(result)), []
    if isinstance(result, SortResult):
        _draw_coordinates((figure := _figure(8, 3.2)).subplots(1, 2), result)
        caption = "The particles' coordinates, coloured by the map that they went into."
        found.append(Plate("coordinates", "Sorting", caption, figure))
    if isinstance(result, OrientResult):
        _draw_eigenvalues((figure := _figure(8, 2.6)).subplots(), result)
        caption = "On an evenly covered SO(3), the first nine eigenvalues (blue) lie together."
        found.append(Plate("eigenvalues", "Diffusion map", caption, figure))
    _draw_maps(maps := _figure(8, 5.4 if count == 1 else 0.3 + 1.3 * count), result)
    left, right = (quality := _figure(8, 3)).subplots(1, 2)
    _draw_fsc(left, result)
    _draw_views(right, result)
    caption = (
        "The FSC within a soft sphere, with 0.143 dashed, and the views in cells of equal area."
    )
    return [
        *found,
        Plate(
            "maps",
            "Maps",
            "Density summed along each axis. Red is more, blue less."
            if count > 1
            else "Density summed along each axis, and its central sections.",
            maps,
        ),
        Plate("quality", "Resolution and views", caption, quality),
    ]
