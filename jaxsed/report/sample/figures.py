"""Figures of a sampled pool."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.ensemble.sampling.result import SampleResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.sample.words import LISTED, histograms
from jaxsed.report.style import ACCENT, INK, captioned_plates, legend, literal, plain, side_by_side


def _sizes(axes: Axes, result: SampleResult) -> None:
    edges = np.histogram_bin_edges(result.candidate_rg.astype(float), 40).tolist()
    axes.hist(result.rg, edges, density=True, color=INK, alpha=0.6, label="pool")
    axes.hist(
        result.candidate_rg, edges, density=True, histtype="step", color="0.3", label="candidates"
    )
    axes.axvline(result.rg_start, color=ACCENT, lw=1, ls="--", label="start")
    axes.set(xlabel="Radius of gyration (Å)", ylabel="Density (1/Å)")
    legend(axes)
    plain(axes)


def _scores(axes: Axes, result: SampleResult) -> None:
    size = float(np.clip(70 / result.count**0.5, 2, 9))
    axes.plot(result.rmsd_to_start, result.score, ".", ms=size, mew=0, color=INK, rasterized=True)
    axes.set(xlabel="RMSD from the start (Å)", ylabel="Score (kcal/mol)")
    plain(axes)


def _angles(axes: Axes, result: SampleResult) -> None:
    count = len(result.torsions)
    extent = (-180, 180, count - 0.5, -0.5)
    axes.imshow(histograms(result), "Blues", vmin=0, aspect="auto", extent=extent)
    axes.plot(result.start_angles_deg, range(count), "|", color=ACCENT, mew=1.5)
    shown = range(0, count, -(-2 * count // LISTED))
    names = [literal(result.torsions[k]) for k in shown]
    axes.set_yticks(shown, names, fontsize=7)
    axes.set(xlabel="Angle (degrees)", xticks=range(-180, 181, 90))


_PANELS = {
    "sizes": (_sizes, "Sizes in the pool, and among all the clash-free candidates."),
    "scores": (_scores, "Each conformer's van der Waals and electrostatic score. Lower is better."),
    "torsions": (_angles, "How often each angle occurs in the pool. Red marks the start."),
}


def panels(result: SampleResult) -> Panels:
    return {name: partial(draw, result=result) for name, (draw, _) in _PANELS.items()}


def overview(result: SampleResult) -> Figure:
    return side_by_side(list(panels(result).values()))


def plates(result: SampleResult) -> list[Plate]:
    draws = {name: (_PANELS[name][1], draw) for name, draw in panels(result).items()}
    return captioned_plates("Conformers", draws)
