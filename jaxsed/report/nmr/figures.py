"""Figures of the NMR results: correlation plots, and values or residuals along the sequence."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from jaxsed.ensemble.nmr.results import CspResult, NmrResult, PcsResult, PreResult, RdcResult
from jaxsed.report.layout import Captioned, Panels, Plate
from jaxsed.report.style import ACCENT, SERIES, captioned_plates, legend, plain, side_by_side

_GAMMA = "$\\Gamma_2$ (1/s)"


def _series(result: NmrResult) -> list[tuple[str, str, NDArray]]:
    """The name, colour and rows of each chain and type of atom. Rare ones share an entry."""
    several = len({row["chain"] for row in result.rows}) > 1
    names = np.array([f"{row['chain'] * several} {row['atoms']}".strip() for row in result.rows])
    order = sorted(dict.fromkeys(names.tolist()), key=lambda name: -np.sum(names == name))
    found = [(name, colour, names == name) for name, colour in zip(order, SERIES, strict=False)]
    rest = ~np.isin(names, order[: len(SERIES)])
    return found + [("other", "0.6", rest)] * bool(rest.any())


def _legend(axes: Axes, **place: Any) -> None:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        for text in legend(axes, **place).get_texts():
            text.set_parse_math(False)


def _correlation(axes: Axes, *, result: NmrResult, y: NDArray, titles: tuple[str, str]) -> None:
    x, errors = result.column("measured"), result.column("error")
    for name, colour, own in _series(result):
        axes.errorbar(x[own], y[own], xerr=errors[own], fmt="o", ms=3, lw=0.5, c=colour, label=name)
    if titles[0].endswith(_GAMMA):
        axes.set_xscale("symlog", linthresh=1)
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale_view()
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(ends, ends, color="0.6", lw=0.8, zorder=0)
    axes.set(xlim=ends, ylim=ends, xlabel=titles[0], ylabel=titles[1], box_aspect=1)
    _legend(axes, loc="upper left")
    plain(axes)


def _sequence(axes: Axes, *, result: NmrResult, name: str, title: str) -> None:
    x, y = result.column("residue"), result.column(name)
    for label, colour, own in _series(result):
        axes.vlines(x[own], 0, y[own], color=colour, lw=0.8)
        axes.plot(x[own], y[own], "o", ms=2.5, color=colour, label=label)
    axes.axhline(0, color="0.6", lw=0.8, zorder=0)
    if isinstance(result, CspResult):
        axes.axhline(result.threshold_ppm, color=ACCENT, lw=0.8, ls="--")
    if title.endswith(_GAMMA):
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale_view()  # the margins were those of a linear axis
    axes.set(xlabel="Residue", ylabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(axes, ncols=4)
    plain(axes)


def _captioned(result: NmrResult) -> Captioned:
    """By file name: the caption of each figure that this result has, and what draws it."""

    def along(name: str, title: str) -> Callable[[Axes], None]:
        return partial(_sequence, result=result, name=name, title=title)

    def against(y: NDArray, what: str, origin: str) -> Callable[[Axes], None]:
        titles = f"Measured {what}", f"{origin} {what}"
        return partial(_correlation, result=result, y=y, titles=titles)

    def comparison(what: str, origin: str) -> Captioned:
        draw = against(result.column("predicted"), what, origin)
        return {
            "correlation": (f"{origin} against measured values, with their errors.", draw),
            "residuals": (
                f"Measured minus {origin.lower()}.",
                along("residual", f"Residual {what}"),
            ),
        }

    if isinstance(result, RdcResult):
        scale = result.steric["scale"]
        draw = against(scale * result.column("steric"), "RDC (Hz)", "Scaled steric")
        caption = f"The prediction from the molecule's shape alone, times {scale:.3g}."
        return comparison("RDC (Hz)", "Fitted") | {"steric": (caption, draw)}
    if isinstance(result, PcsResult):
        return comparison("PCS (ppm)", "Fitted")
    if isinstance(result, PreResult):
        ratios = "The predicted peak height with the label, over that without."
        panels: Captioned = {"ratios": (ratios, along("ratio", "Intensity ratio"))}
        if result.measured:
            return (
                comparison("ratio" if result.measured == "ratio" else _GAMMA, "Predicted") | panels
            )
        return panels | {"rates": ("The rates, averaged over the models.", along("gamma2", _GAMMA))}
    if isinstance(result, CspResult):
        caption = "The dashed line is the mean plus one standard deviation."
        return {"perturbations": (caption, along("csp", "CSP (ppm)"))}
    return {"couplings": ("The predicted N-H couplings.", along("predicted", "RDC (Hz)"))}


def panels(result: NmrResult) -> Panels:
    return {name: draw for name, (_, draw) in _captioned(result).items()}


def overview(result: NmrResult) -> Figure:
    return side_by_side(list(panels(result).values()))


def plates(result: NmrResult) -> list[Plate]:
    heading = "Agreement" if "correlation" in _captioned(result) else "By residue"
    return captioned_plates(heading, _captioned(result))
