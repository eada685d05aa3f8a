"""Figures of an isotherm fit."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from jaxsed.report.distribution import ACCENT, INK, plain
from jaxsed.report.isotherm.words import MEASURE_TITLES, measured
from jaxsed.report.layout import Panels, Plate
from jaxsed.sv.binding.result import IsothermResult

_COLOURS = (INK, ACCENT, "#2e8b57", "#d68910", "#7d3c98", "#148f9f")
_NAMES = {"sw": "weight average", "reaction_s": "reaction boundary"}


def _log_x(axes: Axes, title: str) -> None:
    axes.set(xscale="log", xlabel=title)
    low, high = axes.get_xlim()
    numbers = StrMethodFormatter("{x:g}")
    if high < 30 * low:
        axes.set_xticks([t for t in MaxNLocator(5).tick_values(low, high) if low <= t <= high])
    axes.xaxis.set(major_formatter=numbers, minor_formatter=NullFormatter())
    plain(axes)


def _abscissa(loading: NDArray) -> tuple[NDArray, str]:
    """The weight of each component in x, and the title of x. A titration shows its titrant."""
    if loading.shape[1] == 1:
        return np.ones(1), "Total monomer (µM)"
    for k, name in enumerate("AB"):
        if loading[:, k].all() and np.ptp(loading[:, 1 - k]) <= 0.03 * loading[:, 1 - k].max():
            return np.eye(2)[k], f"{name} (µM)"
    return np.ones(2), "A + B (µM)"


def _path_name(curve: NDArray) -> str:
    middle, change = curve[len(curve) // 2], np.abs(np.log(curve[-1] / curve[0]))
    if change.min() < 0.2 * change.max():
        return f"{'AB'[change.argmin()]} = {middle[change.argmin()]:.3g} µM"
    return f"A : B = {middle[0] / middle[1]:.3g}"


def _draw(axes: Axes, result: IsothermResult, names: list[str]) -> None:
    """Measured values with their errors, and the fit: a curve along each path, or a dash."""
    table = result.tables()["samples"]
    loading = np.column_stack([table[name] for name in ("a_um", "b_um") if name in table])
    weights, title = _abscissa(loading)
    x, paths = loading @ weights, np.unique(result.sample_path)
    for name in names:
        marker, line = ("s", "--") if name == "reaction_s" else ("o", "-")
        if name in _NAMES and len(names) > 1:
            axes.plot([], [], marker + line, color="0.3", ms=4, lw=1, label=_NAMES[name])
        for path in paths:
            own = result.sample_path == path
            colour = "0.4" if path < 0 else _COLOURS[path % len(_COLOURS)]
            errors = table[f"{name}_error"][own]
            axes.errorbar(x[own], table[name][own], errors, fmt=marker, ms=4, lw=0.8, color=colour)
            if path < 0:
                axes.plot(x[own], table[f"{name}_fit"][own], "_", ms=14, color=colour)
                continue
            curve = result.curve_loading_um[path]
            values = result.curve_values[path, :, list(MEASURE_TITLES).index(name)]
            shown = name == names[0] and paths.max() > 0 and path < len(_COLOURS)
            label = _path_name(curve) if shown else None
            axes.plot(curve @ weights, values, line, color=colour, lw=1.2, label=label)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=8)
    axes.set_ylabel("s (S)" if names[0] in _NAMES else "Signal fraction in the reaction boundary")
    _log_x(axes, title)


def _draw_profile(axes: Axes, result: IsothermResult) -> None:
    axes.plot(*result.kd_profile, color=INK, lw=1.4)
    axes.axhline(result.critical_chi2, color=ACCENT, lw=0.8, ls="--", label="95% limit")
    rise = result.critical_chi2 - result.chi2
    axes.set(ylim=(result.chi2 - rise / 5, result.chi2 + 4 * rise), ylabel="Chi-square")
    axes.legend(frameon=False, fontsize=8, loc="upper center")
    _log_x(axes, "$K_D$ (µM)")


def _captioned(result: IsothermResult) -> dict[str, tuple[str, Callable[[Axes], None]]]:
    """By file name: the caption of each figure that this result has, and what draws it."""
    names = measured(result)
    s = [name for name in names if name in _NAMES]
    panels: dict[str, tuple[str, Callable[[Axes], None]]] = {}
    if s:
        caption = "Measured s with the errors that weight it, and the fit as curves or dashes."
        panels["isotherms"] = caption, lambda axes: _draw(axes, result, s)
    if "reaction_fraction" in names:
        caption = "The reaction boundary's share of the signal. The rest is undisturbed."
        panels["amplitudes"] = caption, lambda axes: _draw(axes, result, ["reaction_fraction"])
    if "kd_um" in result.fitted:
        caption = "The best fit at each K_D. Its interval is where the curve lies below the line."
        panels["kd_profile"] = caption, lambda axes: _draw_profile(axes, result)
    return panels


def panels(result: IsothermResult) -> Panels:
    return {name: draw for name, (_, draw) in _captioned(result).items()}


def overview(result: IsothermResult) -> Figure:
    panels = _captioned(result).values()
    figure = Figure(figsize=(4.2 * len(panels), 3.8), layout="constrained")
    for k, (_, draw) in enumerate(panels):
        draw(figure.add_subplot(1, len(panels), k + 1))
    return figure


def plates(result: IsothermResult) -> list[Plate]:
    found = []
    for name, (caption, draw) in _captioned(result).items():
        figure = Figure(figsize=(7, 3.8))
        draw(figure.add_axes((0.13, 0.14, 0.85, 0.82)))
        found.append(Plate(name, "" if found else "Fit", caption, figure))
    return found
