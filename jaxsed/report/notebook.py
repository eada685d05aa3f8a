"""A result's plots on the caller's axes, and figures that show themselves in a notebook."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed._core.errors import InputError
from jaxsed.io.result import Result
from jaxsed.report.layout import Panels


class _StandIn(Figure):
    """A figure that is thrown away, but for one of its subplots, which is the caller's."""

    def __init__(self, kept: Axes, index: int) -> None:
        super().__init__()
        self._kept, self._index = kept, index

    def subplots(self, *shape: Any, **options: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        grid = super().subplots(*shape, **options)
        if isinstance(grid, Axes):
            return self._kept
        grid.flat[self._index] = self._kept
        return grid


def subplots_of(draw: Callable[[Any], object], *names: str, xlabel: str = "") -> Panels:
    """The subplots that ``draw(figure)`` makes, each alone. ``xlabel`` is one that they share."""

    def alone(index: int, axes: Axes) -> None:
        draw(_StandIn(axes, index))
        axes.set_xlabel(xlabel or axes.get_xlabel())

    return {name: partial(alone, index) for index, name in enumerate(names) if name}


def _figures(result: Result) -> Any:
    return import_module(f"jaxsed.report.{result.report}.figures")


def panels(result: Result) -> Panels:
    return _figures(result).panels(result)


def _png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
    return buffer.getvalue()


def plot(result: Result, ax: Any, panel: str | Sequence[str] | None) -> Any:
    """See `Result.plot`."""
    if ax is None and panel is None:
        figure = _figures(result).overview(result)
        # Jupyter knows how to show a figure only once pyplot has made one.
        figure._repr_png_ = partial(_png, figure)
        return figure
    if isinstance(ax, str) and panel is None:
        ax, panel = None, ax
    draws = panels(result)
    names = list(draws) if panel is None else [panel] if isinstance(panel, str) else list(panel)
    if not names or not draws.keys() >= set(names):
        raise InputError(f"This result has the panels {', '.join(draws) or 'none'}, not {panel!r}.")
    if ax is None:
        from matplotlib import pyplot

        width, height = pyplot.rcParams["figure.figsize"]
        size = width * len(names) ** 0.6, height
        ax = pyplot.subplots(1, len(names), figsize=size, layout="constrained")[1]
    places: list[Any] = np.ravel(ax).tolist()
    if not all(isinstance(place, Axes) for place in places):
        raise TypeError("plot takes matplotlib axes, or an array of them")
    if len(places) > len(names) or (panel is not None and len(places) < len(names)):
        raise InputError(f"Give one axes for each panel of {', '.join(names)}, not {len(places)}.")
    for place, name in zip(places, names, strict=False):
        draws[name](place)
    return ax
