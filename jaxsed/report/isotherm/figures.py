"""Figures of an isotherm fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsed.report.isotherm.words import MEASURE_TITLES, measured
from jaxsed.report.layout import Captioned, Panels, Plate
from jaxsed.report.style import ACCENT, INK, SERIES, captioned_plates, legend, plain, side_by_side
from jaxsed.sv.binding.result import IsothermResult

_NAMES = {"sw": "weight average", "reaction_s": "reaction boundary"}


def _log_x(axes: Axes, title: str) -> None:
    axes.set(xscale="log", xlabel=title)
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
            colour = "0.4" if path < 0 else SERIES[path % len(SERIES)]
            errors = table[f"{name}_error"][own]
            axes.errorbar(x[own], table[name][own], errors, fmt=marker, ms=4, lw=0.8, color=colour)
            if path < 0:
                axes.plot(x[own], table[f"{name}_fit"][own], "_", ms=14, color=colour)
                continue
            curve = result.curve_loading_um[path]
            values = result.curve_values[path, :, list(MEASURE_TITLES).index(name)]
            shown = name == names[0] and paths.max() > 0 and path < len(SERIES)
            label = _path_name(curve) if shown else None
            axes.plot(curve @ weights, values, line, color=colour, lw=1.2, label=label)
    if axes.get_legend_handles_labels()[0]:
        legend(axes)
    axes.set_ylabel("s (S)" if names[0] in _NAMES else "Signal fraction in the reaction boundary")
    _log_x(axes, title)


def _draw_profile(axes: Axes, result: IsothermResult) -> None:
    axes.plot(*result.kd_profile, color=INK, lw=1.4)
    axes.axhline(result.critical_chi2, color=ACCENT, lw=0.8, ls="--", label="95% limit")
    rise = result.critical_chi2 - result.chi2
    axes.set(ylim=(result.chi2 - rise / 5, result.chi2 + 4 * rise), ylabel="Chi-square")
    legend(axes, loc="upper center")
    _log_x(axes, "$K_D$ (µM)")


def _captioned(result: IsothermResult) -> Captioned:
    """By file name: the caption of each figure that this result has, and what draws it."""
    names = measured(result)
    s = [name for name in names if name in _NAMES]
    panels: Captioned = {}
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
    return side_by_side(list(panels(result).values()))


def plates(result: IsothermResult) -> list[Plate]:
    return captioned_plates("Fit", _captioned(result))
