"""A trained tree and its predictive power, in words."""

from collections.abc import Iterator
from typing import Any

from jaxsed.crystal import trees
from jaxsed.crystal.results import TrainingResult
from jaxsed.io.samples.variables import variable
from jaxsed.report.layout import Words

MODELS = {
    "tree": "Tree",
    "linear": "Linear",
    "naive_bayes": "Naive Bayes",
    "svm": "SVM",
    "mean": "Mean outcome",
}
_POWER = {"error": "Error", "correlation": "Correlation", "roc_area": "ROC area"}
_CLASSES = {
    "roc_area_within_folds": "ROC within folds",
    "mcc": "MCC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "selectivity": "Selectivity",
}


def _cells(row: dict[str, Any], names: dict[str, str]) -> list[str]:
    pairs = ((row[name], row.get(f"{name}_sd")) for name in names)
    return [
        "-" if value is None else f"{value:.2f}" + ("" if sd is None else f" ({sd:.2f})")
        for value, sd in pairs
    ]


def _leaves(node: trees.Node, rules: tuple[str, ...] = ()) -> Iterator[list[str]]:
    if trees.is_leaf(node):
        spread = "-" if node["sd"] is None else f"{node['sd']:.2f}"
        yield [", ".join(rules) or "all", str(node["n"]), f"{node['score']:.2f}", spread]
    else:
        for side in trees.SIDES:
            yield from _leaves(node[side], (*rules, trees.rule(node, side)))


def _symbols(keys: list[str]) -> str:
    return ", ".join(variable(key).symbol for key in keys) or "none"


def describe(result: TrainingResult) -> Words:
    graded = result.model["scale"] != "success"
    power = _POWER | ({"roc_area_ds5": "ROC area, DS >= 5"} if graded else {})
    tables = {"Leaves": [["Rules", "Samples", "Mean", "SD"], *_leaves(result.model["root"])]}
    for heading, names in (("On unseen groups", power), ("Success or failure", _CLASSES)):
        rows = ([MODELS[row["name"]], *_cells(row, names)] for row in result.models)
        tables[heading] = [["Model", *names.values()], *rows]
    notes = [
        "Every measure is of predictions for groups that took no part in the fit or its tuning. "
        "Brackets hold standard deviations from resampling the groups. "
        + (
            "Success is a diffraction score over 3." if graded else "Success is predicted over 0.5."
        ),
        "Groups that differ in their success rates pull the pooled correlation and ROC area down, "
        "as the mean outcome's row shows. The ROC area within folds is free of that.",
    ]
    if len(result.comparison) > 1:
        tables["With and without each class of variable"] = [
            ["Tree", "Splits on", *power.values()],
            *([r["row"], _symbols(r["variables"]), *_cells(r, power)] for r in result.comparison),
        ]
        notes.append("; ".join(f"{r['row']}: {r['name']}" for r in result.comparison) + ".")
    else:
        notes.append(
            "Comparing experimental with sequence variables takes both; this sheet has one class."
        )
    facts = {
        "Samples": f"{result.count:,} in {result.n_groups:,} groups, by {result.grouped_by}",
        "Outcome": "diffraction score, 0 to 6" if graded else "success (1) or failure (0)",
        "Variables": _symbols(result.variables),
        "Test": f"{result.n_folds} folds of whole groups",
    }
    return Words("Trained crystallization tree", tables, notes, facts)
