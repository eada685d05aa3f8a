"""Where the samples end in the tree, and how near they are to its cuts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.crystal import trees
from jaxsed.crystal.results import OutlookResult
from jaxsed.io.samples.variables import variable
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.outlook.tree import COLOURS, draw_tree
from jaxsed.report.style import plain

_MOST_SAMPLES, _MOST_CUTS = 30, 8


def _remark(result: OutlookResult, leaf: int) -> str:
    here = sorted(
        (r for r in result.samples if leaf in r["leaves"]), key=lambda r: len(r["leaves"])
    )
    unsure = sum(len(row["leaves"]) > 1 for row in here)
    names = ", ".join(row["name"] + "?" * (len(row["leaves"]) > 1) for row in here)
    if len(names) <= 45:
        return names
    return f"samples: {len(here) - unsure}" + f", and perhaps {unsure} more" * bool(unsure)


def overview(result: OutlookResult, axes: Axes | None = None) -> Figure:
    count = len(trees.leaves(result.model["root"], {}))
    return draw_tree(result.model, [_remark(result, leaf) for leaf in range(count)], axes)


def panels(result: OutlookResult) -> Panels:
    return {"tree": lambda axes: overview(result, axes)}


def _margins(result: OutlookResult) -> Figure:
    samples, nodes = result.samples[:_MOST_SAMPLES], trees.splits(result.model["root"])[:_MOST_CUTS]
    height = 1 + 0.22 * len(samples)
    figure = Figure(figsize=(9, height))
    colours = np.array([COLOURS.get(row["outlook"], "0.5") for row in samples])
    for index, axes in enumerate(figure.subplots(1, len(nodes), squeeze=False)[0]):
        key, cuts = nodes[index]["variable"], [row["cuts"][index] for row in samples]
        scale, unit = (1e-3, " (kDa)") if key == "mw" else (1, "")
        values = scale * np.array([cut["value"] for cut in cuts], float)
        faces = np.where([cut["on_path"] for cut in cuts], colours, "none")
        axes.axvline(scale * nodes[index]["cut"], color="0.2", lw=0.8)
        axes.scatter(values, np.arange(len(cuts)), 22, facecolors=faces, edgecolors=colours)
        axes.set_title(variable(key).symbol + unit, fontsize=9, parse_math=False)
        names = [] if index else [row["name"][:22] for row in samples]
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_ylim(len(samples) - 0.5, -0.5)
        axes.margins(x=0.15)
        axes.locator_params("x", nbins=3)
        axes.tick_params(labelsize=8)
        plain(axes)
    figure.subplots_adjust(0.18, 0.35 / height, 0.98, 1 - 0.3 / height, wspace=0.2)
    return figure


def plates(result: OutlookResult) -> list[Plate]:
    caption = "The samples at each leaf. A question mark follows one that could end elsewhere."
    found = [Plate("tree", "Tree", caption, overview(result))]
    if trees.splits(result.model["root"]):
        caption = "Each value beside its cut. A hollow point is not on the sample's path."
        caption += f" cuts.csv goes on past {_MOST_SAMPLES}." * (result.count > _MOST_SAMPLES)
        found.append(Plate("cuts", "Distance from the cuts", caption, _margins(result)))
    return found
