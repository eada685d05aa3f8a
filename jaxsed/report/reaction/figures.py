"""Figures of a direct fit of a reaction: each sample's scans, fit and residuals."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.report.layout import Panels, Plate
from jaxsed.report.style import plain
from jaxsed.report.velocity.figures import scan_colours
from jaxsed.sv.direct.result import ReactionResult

_SCANS_SHOWN, _POINTS_SHOWN, _MOST_ACROSS = 10, 200, 5


def _draw(axes: Axes, result: ReactionResult, sample: int, misfit: bool) -> None:
    own, row = np.flatnonzero(result.point_sample == sample), result.sample_rows[sample]
    scans = np.split(own, np.flatnonzero(np.diff(result.point_scan[own])) + 1)
    shown = np.unique(np.linspace(0, len(scans) - 1, _SCANS_SHOWN).round().astype(int))
    for scan, colour in zip(shown, scan_colours(shown / shown[-1]), strict=True):
        index = scans[scan][:: -(-len(scans[scan]) // _POINTS_SHOWN)]
        radii, data, fit = result.radius_cm[index], result.data[index], result.fit[index]
        if misfit:
            axes.plot(radii, data - fit, color=colour, lw=0.4, rasterized=True)
        else:
            axes.plot(radii, data, ".", color=colour, ms=2.5, mew=0, alpha=0.6, rasterized=True)
            axes.plot(radii, fit, color=0.7 * colour[:3], lw=0.7)
    loading = " + ".join(f"{row[name]:.3g}" for name in ("a_um", "b_um") if name in row)
    axes.set_title("" if misfit else f"{loading} µM", fontsize=9)
    axes.set(xlabel="Radius (cm)", ylabel="Residual" if misfit else f"Signal ({row['unit']})")
    plain(axes)


def panels(result: ReactionResult) -> Panels:
    return {
        f"{name}_{k}": partial(_draw, result=result, sample=k, misfit=name == "residuals")
        for name in ("fit", "residuals")
        for k in range(result.count)
    }


def _side_by_side(result: ReactionResult, samples: range, width: float) -> Figure:
    figure = Figure(figsize=(width, 4.2), layout="constrained")
    grid = figure.subplots(2, len(samples), sharex="col", height_ratios=(3, 1), squeeze=False)
    for sample, (upper, lower) in zip(samples, grid.T, strict=True):
        _draw(upper, result, sample, False)
        _draw(lower, result, sample, True)
        upper.set_xlabel("")
    return figure


def overview(result: ReactionResult) -> Figure:
    samples = range(0, result.count, -(-result.count // _MOST_ACROSS))
    return _side_by_side(result, samples, 1.5 + 2.5 * len(samples))


def plates(result: ReactionResult) -> list[Plate]:
    caption = "Some scans (points) and the fit (lines), less systematic noise, and the residuals."
    return [
        Plate(
            f"fit_{first}",
            "" if first else "Fit",
            caption,
            _side_by_side(result, range(result.count)[first : first + 3], 9),
        )
        for first in range(0, result.count, 3)
    ]
