"""The leading singular values of each data set."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxsed.ensemble.results import RankResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.style import legend, literal, plain, single


def _draw(axes: Axes, result: RankResult) -> None:
    shown = max(12, result.effective_rank + 4)
    spectra = {row["name"]: row["singular_values"] for row in result.datasets}
    spectra |= {"combined": result.singular_values} if len(spectra) > 1 else {}
    for name, values in spectra.items():
        leading = np.maximum(values[:shown], 1e-8)
        axes.plot(1 + np.arange(len(leading)), leading, "o-", ms=4, label=literal(name))
    axes.axhline(result.threshold, color="0.5", lw=0.8, ls="--")
    axes.set(yscale="log", xlabel="Number", ylabel="Singular value over the largest")
    axes.set_ylim(result.threshold / 300, 1.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(axes)
    plain(axes)


def panels(result: RankResult) -> Panels:
    return {"singular_values": lambda axes: _draw(axes, result)}


def overview(result: RankResult) -> Figure:
    return single(lambda axes: _draw(axes, result))


def plates(result: RankResult) -> list[Plate]:
    caption = "Singular values of each matrix in units of its errors. The line is the threshold."
    return [Plate("singular_values", "Singular values", caption, overview(result))]
