"""Figures of a velocity fit on the axes of shape, mass, Stokes radius and D."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jaxsed.auc.axis import quadrature_weights
from jaxsed.report.style import ACCENT, INK, plain
from jaxsed.sv import transforms
from jaxsed.sv.result import VelocityResult

_LABELS = {
    "molar_mass_kda": ("Molar mass (kDa)", 1),
    "stokes_radius_nm": ("Stokes radius (nm)", 1),
    "d_cm2_s": ("D (10⁻⁷ cm²/s)", 1e7),
}
_LEVELS = [0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0]


def _major(result: VelocityResult, name: str) -> list[float]:
    return [row[name] for row in result.peak_rows if row["fraction"] >= 0.02]


def draw_masses(axes: Axes, result: VelocityResult) -> None:
    mass, c = result.derived_tables()["mass"].values()
    major = _major(result, "molar_mass_kda") or [mass[-1]]
    top = c[mass >= 0.5 * min(major)].max() or 1.0
    axes.fill_between(mass, c, color=INK, alpha=0.12, lw=0)
    axes.plot(mass, c, color=INK, lw=1.4)
    axes.set(xlim=(0, min(2 * max(major), mass[-1])), ylim=(0, 1.1 * top))
    axes.set(xlabel="Molar mass (kDa)", ylabel=f"c(M) ({result.unit}/kDa)")
    plain(axes)


def _window(result: VelocityResult) -> NDArray:
    """Marks the s around the major peaks."""
    s, inside = result.s, np.zeros(len(result.s), bool)
    for row in result.peak_rows:
        inside |= (s >= row["s_low"]) & (s <= row["s_high"]) & (row["fraction"] >= 0.02)
    shares = np.cumsum(result.c * quadrature_weights(s) * inside + 1e-300)
    low, high = s[np.searchsorted(shares / shares[-1], [0.002, 0.998])]
    room = 0.3 * (high - low) + 0.05 * abs(high + low)
    first, last = np.searchsorted(s, [low - room, high + room])
    return (np.arange(len(s)) >= first - 1) & (np.arange(len(s)) <= last + 1) & (s != 0)


def draw_plane(axes: Axes, s: NDArray, y: NDArray, c: NDArray, label: str) -> None:
    """Contours on a roughly logarithmic scale, from 0.3% of the summit up."""
    colours = [str(grey) for grey in np.linspace(0.93, 0.05, len(_LEVELS) - 1)]
    x, y = np.broadcast_arrays(s, y)
    axes.contourf(x, y, c / (c.max() or 1.0), _LEVELS, colors=colours)
    axes.set(xlabel="Sedimentation coefficient (S)", ylabel=label)
    plain(axes)


def draw_shapes(axes: Axes, result: VelocityResult) -> None:
    shown = _window(result)
    plane = result.s[shown], result.ff0_grid[:, None], result.c_size_shape[:, shown]
    draw_plane(axes, *plane, "f/f0")


def planes(result: VelocityResult) -> Figure:
    shown = _window(result)
    s, ff0, c = result.s[shown], result.ff0_grid[:, None], result.c_size_shape[:, shown]
    others = _LABELS if result.transformable else {}
    rows = -(-(1 + bool(result.prior) + len(others)) // 2)
    figure = Figure(figsize=(7, 2.9 * rows), layout="constrained")
    panels = (figure.add_subplot(rows, 2, number + 1) for number in range(2 * rows))
    draw_shapes(axes := next(panels), result)
    if result.prior:
        axes.set_title("with the prior", fontsize=9)
        if np.ptp(result.ff0_prior):
            height = 0.2 * np.ptp(s) * result.ff0_prior / result.ff0_prior.max()
            axes.plot(s[0] + height, result.ff0_grid, color=ACCENT, lw=1, ls=":")
        draw_plane(axes := next(panels), s, ff0, result.c_size_shape_flat[:, shown], "f/f0")
        axes.set_title("with a flat prior", fontsize=9)
    for name, (label, scale) in others.items():
        y = scale * transforms.values_of(name, result.unit_particle[name], s, ff0)
        draw_plane(next(panels), s, y, c * ff0 / y, label)
    return figure
