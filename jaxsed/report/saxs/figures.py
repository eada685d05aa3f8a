"""Figures of a fit to a scattering curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from jaxsed.ensemble.saxs.result import SaxsResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain

_Q = "q (1/Å)"


def _points(axes: Axes, x: NDArray, y: NDArray, label: str | None = None) -> None:
    axes.plot(x, y, ".", ms=3, color=INK, label=label, rasterized=len(x) > 2000)
    plain(axes)


def _draw_fit(figure: FigureBase, result: SaxsResult) -> None:
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    q, measured, errors = result.q, result.intensity, result.errors
    top.fill_between(q, measured - errors, measured + errors, color=INK, alpha=0.15, lw=0)
    _points(top, q, measured, "measured")
    top.plot(q, result.fit, color=ACCENT, lw=1.3, label=f"fit, $\\chi^2$ = {result.chi2:.3g}")
    both = np.concatenate([measured, result.fit])
    if len(positive := both[both > 0]):
        floor = max(positive.min(), np.quantile(positive, 0.02) / 5)
        top.set(ylim=(floor / 1.5, positive.max() * 1.5), yscale="log")
    top.set_ylabel("I(q)")
    plain(top)
    legend(top, loc="upper right")
    bottom.axhline(0, color=ACCENT, lw=0.8)
    _points(bottom, q, result.residuals)
    bottom.set(xlabel=_Q, ylabel="Residual / error")


def _draw_shape(pair: NDArray, result: SaxsResult) -> None:
    guinier, kratky = pair
    q, measured, fit = (
        result.q,
        result.intensity - result.background,
        result.fit - result.background,
    )
    low = q * result.rg_hydrated <= 2
    low[:8] = True
    low &= (measured > 0) & (fit > 0)
    _points(guinier, 1e3 * q[low] ** 2, np.log(measured[low]))
    guinier.plot(1e3 * q[low] ** 2, np.log(fit[low]), color=ACCENT, lw=1.3)
    guinier.set(xlabel="$q^2$ (0.001/Å$^2$)", ylabel="ln I(q)", title="Guinier")
    _points(kratky, q, q**2 * measured)
    kratky.plot(q, q**2 * fit, color=ACCENT, lw=1.3)
    kratky.set(xlabel=_Q, ylabel="$q^2$ I(q)", title="Kratky")
    kratky.ticklabel_format(axis="y", scilimits=(-2, 3))


def panels(result: SaxsResult) -> Panels:
    return {
        **subplots_of(lambda figure: _draw_fit(figure, result), "fit", "residuals", xlabel=_Q),
        **subplots_of(lambda figure: _draw_shape(figure.subplots(2), result), "guinier", "kratky"),
    }


def overview(result: SaxsResult) -> Figure:
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    grid = figure.add_gridspec(1, 2, width_ratios=(3, 2))
    _draw_fit(figure.add_subfigure(grid[0]), result)
    _draw_shape(figure.add_subfigure(grid[1]).subplots(2), result)
    return figure


def plates(result: SaxsResult) -> list[Plate]:
    fit, shape = Figure(figsize=(7, 5)), Figure(figsize=(7, 3.2))
    _draw_fit(fit, result)
    fit.subplots_adjust(0.11, 0.1, 0.98, 0.98, hspace=0.08)
    _draw_shape(shape.subplots(1, 2), result)
    shape.subplots_adjust(0.11, 0.17, 0.98, 0.9, wspace=0.35)
    return [
        Plate("fit", "Fit", "The curve with its errors as a band, the fit and the residuals.", fit),
        Plate(
            "shape",
            "",
            "The same, less the background. Aggregates lift the first points of the Guinier plot, "
            "and flexibility lifts the tail of the Kratky plot.",
            shape,
        ),
    ]
