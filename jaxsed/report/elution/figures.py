"""Figures of a chromatogram and its Gaussians."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.assays.results import SecResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.style import ACCENT, INK, legend, plain


def _draw_trace(axes: Axes, result: SecResult) -> None:
    axes.axvspan(*result.pool, color="gold", alpha=0.25, lw=0, label="pool")
    axes.plot(result.position, result.readings, color=INK, lw=1.2, label="measured")
    axes.set_xlabel(f"Elution ({result.position_unit})" if result.position_unit else "Elution")
    axes.set_ylabel(result.signal_unit or "Signal", parse_math=False)
    plain(axes)


def _draw(figure: Figure, result: SecResult) -> None:
    whole, close = figure.subplots(2)
    x = result.position
    _draw_trace(whole, result)
    label = f"one Gaussian, SEC_R1 = {result.sec_r1:.3f}"
    whole.plot(x, result.fit_one, color=ACCENT, lw=1, label=label)
    for edge in result.window:
        whole.axvline(edge, color="0.5", lw=0.8, ls="--")
    _draw_trace(close, result)
    for gaussian in result.gaussians:
        close.plot(x, result.background + gaussian, lw=0.9, ls=":", color="0.3")
    label = "one Gaussian" if len(result.peaks) == 1 else f"{len(result.peaks)} Gaussians"
    close.plot(x, result.fit, color=ACCENT, lw=1, label=label)
    close.set_xlim(max(result.window[0], x[0]), min(result.window[1], x[-1]))
    for axes in (whole, close):
        legend(axes, loc="best")


def panels(result: SecResult) -> Panels:
    return subplots_of(lambda figure: _draw(figure, result), "chromatogram", "gaussians")


def overview(result: SecResult) -> Figure:
    _draw(figure := Figure(figsize=(8, 6.5)), result)
    figure.subplots_adjust(0.1, 0.08, 0.98, 0.98, hspace=0.25)
    return figure


def plates(result: SecResult) -> list[Plate]:
    caption = "The run with its window and one Gaussian; below, the window with the optimal model."
    return [Plate("chromatogram", "Chromatogram", caption, overview(result))]
