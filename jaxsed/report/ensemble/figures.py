"""Figures of selection and reweighting: the L-curve, and each data set's agreement."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from jaxsed.ensemble.results import ReweightingResult, SelectionResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain

type _Result = SelectionResult | ReweightingResult
_MOST_SETS = 12


def _draw_sizes(axes: Axes, result: SelectionResult) -> None:
    chi2 = np.maximum([row["chi2"] for row in result.best], 1e-14 * result.chi2_empty)
    chi2, chosen = chi2 / result.n_points, result.chosen_size
    axes.plot(1 + np.arange(len(chi2)), chi2, "o-", color=INK, label="best found")
    if chosen:
        axes.plot(chosen, chi2[chosen - 1], "o", ms=12, mfc="none", color=ACCENT, label="chosen")
    floors = (("floor", result.chi2_floor, "--"), ("SVD floor", result.chi2_svd_floor, ":"))
    for name, floor, style in floors:
        if floor > 1e-12 * result.chi2_empty:
            axes.axhline(floor / result.n_points, color="0.4", lw=0.8, ls=style, label=name)
    axes.set(yscale="log", xlabel="Ensemble size", ylabel="χ² per point")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _draw_thetas(axes: Axes, result: ReweightingResult) -> None:
    rows = [{"effective_fraction": 1.0, "chi2": result.chi2_before}, *result.curve]
    for key, label, style in (("chi2", "fitted", "o-"), ("chi2_validation", "left out", "s--")):
        points = [(row["effective_fraction"], max(row[key], 1e-12)) for row in rows if key in row]
        if points:
            label = label if result.curve else "prior"
            axes.plot(*np.transpose(points), style, ms=3.5, color=INK, label=label)
    at = result.effective_fraction, max(result.chi2_after, 1e-12)
    axes.plot(*at, "o", ms=12, mfc="none", color=ACCENT, label=f"θ = {result.theta:.3g}")
    axes.set(xscale="log", yscale="log", xlabel="Effective fraction", ylabel="χ² per point")


def _draw_search(figure: FigureBase, result: _Result) -> None:
    curve, shares = figure.subplots(1, 2)
    if isinstance(result, SelectionResult):
        _draw_sizes(curve, result)
        if result.best:
            names, errors = map(result.chosen.__getitem__, ("columns", "population_errors"))
            shares.bar(list(map(str, names)), result.chosen["populations"], yerr=errors, color=INK)
            room = max(4 - len(names), 0) / 2 + 0.6  # a lone bar does not fill the plot
            shares.set_xlim(-room, len(names) - 1 + room)
        shares.set(xlabel="Column", ylabel="Population")
    else:
        _draw_thetas(curve, result)
        counts = np.unique(np.geomspace(1, result.n_conformers, 300).astype(int))
        for weights, colour, name in (
            (result.prior, "0.6", "prior"),
            (result.weights, INK, "fitted"),
        ):
            shares.plot(counts, np.cumsum(np.sort(weights)[::-1])[counts - 1], c=colour, label=name)
        shares.set(xscale="log", xlabel="Heaviest conformers", ylabel="Their total weight")
        legend(shares)
    legend(curve)
    plain(curve)
    plain(shares)


def _draw_set(figure: FigureBase, result: _Result, number: int) -> None:
    """Predicted against measured, or both against q; and the residuals."""
    row, own = result.datasets[number], result.point_dataset == number
    agreement, misfit = figure.subplots(1, 2)
    measured, predicted, fitted = (
        result.measured[own],
        result.predicted[own],
        result.point_fitted[own],
    )
    curve = (
        row["kind"] == "saxs" and np.isfinite(result.point_label[own]).all() and measured.max() > 0
    )
    x = result.point_label[own] if curve else np.arange(own.sum())
    if isinstance(result, ReweightingResult):
        before, style = result.predicted_before[own], "-" if curve else "."
        agreement.plot(x if curve else measured, before, style, color="0.7", label="prior")
    for shown, colour, name in ((fitted, INK, "fitted"), (~fitted, ACCENT, "held out")):
        if shown.any():
            pair = (x, measured) if curve else (measured, predicted)
            agreement.plot(pair[0][shown], pair[1][shown], ".", ms=4, color=colour, label=name)
            misfit.plot(x[shown], result.residuals[own][shown], ".", ms=4, color=colour)
    if curve:
        agreement.plot(x, predicted, color="k", lw=1, label="ensemble")
        agreement.set(yscale="log", xlabel="q", ylabel="Intensity")
    else:
        agreement.axline((measured.mean(),) * 2, slope=1, color="0.5", lw=0.6)
        agreement.set(xlabel="Measured", ylabel="Predicted")
    agreement.set_title(row["name"][:40], fontsize=9, parse_math=False)
    legend(agreement)
    misfit.axhline(0, color="0.5", lw=0.6)
    misfit.set(xlabel="q" if curve else "Observation", ylabel="Residual / error")
    plain(agreement)
    plain(misfit)


def _row(count: int = 1) -> Figure:
    return Figure(figsize=(8, 3.3 * count), layout="constrained")


def panels(result: _Result) -> Panels:
    found = dict(subplots_of(partial(_draw_search, result=result), "l_curve", "weights"))
    for number in range(len(result.datasets)):
        draw = partial(_draw_set, result=result, number=number)
        found |= subplots_of(draw, f"dataset_{number}", f"residuals_{number}")
    return found


def overview(result: _Result) -> Figure:
    figure = _row(count := 1 + min(len(result.datasets), 3))
    first, *others = figure.subfigures(count, squeeze=False).flat
    _draw_search(first, result)
    for number, part in enumerate(others):
        _draw_set(part, result, number)
    return figure


def plates(result: _Result) -> list[Plate]:
    _draw_search(figure := _row(), result)
    caption = "The L-curve, and how the weight is shared in the chosen ensemble."
    found = [Plate("l_curve", "L-curve", caption, figure)]
    for number, row in enumerate(result.datasets[:_MOST_SETS]):
        _draw_set(figure := _row(), result, number)
        caption = f"Agreement with {row['name']}, and the residuals."
        found.append(Plate(f"dataset_{number}", "" if number else "Agreement", caption, figure))
    return found
