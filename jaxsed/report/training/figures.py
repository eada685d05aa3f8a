"""A trained tree, its tuning, and its predictions for unseen groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsed.crystal import trees
from jaxsed.crystal.measures import successes
from jaxsed.crystal.results import TrainingResult
from jaxsed.report.layout import Panels, Plate
from jaxsed.report.notebook import subplots_of
from jaxsed.report.outlook.tree import draw_tree
from jaxsed.report.style import ACCENT, INK, legend, plain
from jaxsed.report.training.words import MODELS


def overview(result: TrainingResult, axes: Axes | None = None) -> Figure:
    leaves = trees.leaves(result.model["root"], {})
    return draw_tree(result.model, [f"{leaf['n']} samples" for leaf in leaves], axes)


def _draw_roc(axes: Axes, result: TrainingResult, success: np.ndarray) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", lw=0.8)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    if success.all() or not success.any():
        return
    for name in list(MODELS)[:-1]:
        predicted = np.array([row["held_out"][name] for row in result.samples])
        rank = np.unique(-predicted, return_inverse=True)[1] + 1
        rates = (np.bincount(rank, k).cumsum() / k.sum() for k in (~success, success))
        colour, width = (ACCENT, 1.8) if name == "tree" else (None, 1)
        axes.plot(*rates, label=MODELS[name], color=colour, lw=width)
    legend(axes, loc="lower right")


def _power(figure: Figure, result: TrainingResult) -> Figure:
    tuning, scatter, roc = figure.subplots(1, 3)
    errors = [row["error"] for row in result.tuning]
    chosen = len(trees.leaves(result.model["root"], {}))
    tuning.plot(np.arange(1, len(errors) + 1), errors, "o-", color=INK, ms=3, lw=1)
    tuning.plot(chosen, errors[chosen - 1], "o", color=ACCENT, ms=7)
    tuning.set(xlabel="Leaves", ylabel="Error of samples left out")
    tuning.locator_params("x", integer=True)

    observed, predicted = np.array(
        [(r["observed"], r["held_out"]["tree"]) for r in result.samples]
    ).T
    top = 1 if result.model["scale"] == "success" else 6
    jitter = np.random.default_rng(0).uniform(-0.025, 0.025, len(observed)) * top
    scatter.plot([0, top], [0, top], color="0.7", lw=0.8)
    scatter.plot(
        predicted, observed + jitter, ".", color=INK, alpha=0.5, rasterized=result.count > 500
    )
    scatter.set(xlabel="Predicted by the tree", ylabel="Observed")

    _draw_roc(roc, result, successes(observed, result.model["scale"])[""])
    for axes in (tuning, scatter, roc):
        plain(axes)
    figure.subplots_adjust(0.075, 0.16, 0.985, 0.97, wspace=0.3)
    return figure


def panels(result: TrainingResult) -> Panels:
    power = subplots_of(lambda figure: _power(figure, result), "tuning", "predictions", "roc")
    return {"tree": lambda axes: overview(result, axes), **power}


def plates(result: TrainingResult) -> list[Plate]:
    caption = (
        "The choice of the tree's size; its predictions for unseen groups, with observations "
        "spread a little; and each model's ROC curve on those groups."
    )
    return [
        Plate("tree", "Tree", "Fitted to all samples, with each leaf's mean.", overview(result)),
        Plate("power", "Predictive power", caption, _power(Figure(figsize=(10, 3.3)), result)),
    ]
