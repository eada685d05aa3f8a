"""A regression tree for a lab's own outcomes, tested beside other models."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed.crystal import contest, grouping, growing, measures, outlooks, trees
from jaxsed.crystal.deriving import Known, derive, open_sheet
from jaxsed.crystal.outcomes import read_outcomes
from jaxsed.crystal.results import TrainingResult
from jaxsed.io.result import provenance
from jaxsed.io.samples.titles import key, variable_key
from jaxsed.io.samples.variables import FROM_SEQUENCE, VARIABLES, variable
from jaxsed.settings.crystal import Train

_FEWEST, _MOST, _FEWEST_GROUPS = 10, 20_000, 3
_MODELS = {"tree": "A"} | {name: name for name in ("linear", "naive_bayes", "svm", "mean")}
_OF_A_SAMPLE = ("outlook", "score", "path", "advice")


def _matrix(known: list[Known], wanted: list[str]) -> tuple[NDArray, list[str], list[str]]:
    """The variables that vary and that most samples have, their keys, and warnings."""
    columns, warnings = {}, []
    for name in wanted or VARIABLES:
        values = np.array([each.values.get(name, np.nan) for each in known])
        missing, symbol = int(np.isnan(values).sum()), variable(name).symbol
        if missing == len(values):
            if wanted:
                raise InputError(f"--variables: no sample has a value of {symbol}. Check the name.")
        elif 2 * missing > len(values):
            warnings.append(f"{symbol} is left out: {missing} of {len(values)} samples lack it.")
        elif np.nanmax(values) > np.nanmin(values):
            columns[name] = values
            if missing:
                warnings.append(
                    f"{symbol} is missing for {missing} samples, which take its median."
                )
    if not columns:
        raise InputError(
            "No variable both differs between samples and is known for half of them. "
            "Add values, sequences or instrument files to the sheet."
        )
    return np.column_stack(list(columns.values())), list(columns), warnings


def _verdict(found: dict[str, Any]) -> list[str]:
    if trees.is_leaf(found["model"]["root"]):
        return ["No split holds on groups left out, so the tree gives every sample the mean."]
    error = {row["name"]: row["error"] for row in found["models"]}
    if error["tree"] < error["mean"]:
        return []
    return ["On groups that it has not seen, the tree predicts no better than the mean outcome."]


def train(table: Any, *, progress: Progress = silent, **options: Any) -> TrainingResult:
    """Fit a tree to the outcomes in a sample sheet, and test it on groups that it has not seen.

    ``table`` is as for `predict`. ``options`` are the fields of `jaxsed.settings.crystal.Train`.
    """
    settings = Train(**options)
    if settings.group and settings.group_pattern:
        raise InputError("--group and --group-pattern both give the groups. Give one of them.")
    wanted = list(dict.fromkeys(map(variable_key, settings.variables or ())))
    sheet = open_sheet(table, settings.sheet, [n for n in wanted if n not in VARIABLES])
    outcomes = read_outcomes(sheet, settings.outcome, settings.labels)
    if outcomes.column is not None:
        title = sheet.titles[outcomes.column]
        if title.name in VARIABLES or key(title.text) in wanted:
            raise InputError(f"{title.text!r} cannot be both the outcome and a variable.")
    scored, everyone = ~np.isnan(outcomes.values), sheet.samples
    sheet = sheet._replace(samples=[everyone[row] for row in np.flatnonzero(scored)])
    y, source = outcomes.values[scored], sheet.label or "The table"
    if not _FEWEST <= len(y) <= _MOST:
        raise InputError(
            f"{source} has {len(y):,} outcomes. Training takes {_FEWEST} to {_MOST:,}."
        )
    derived = derive(sheet, progress)
    x, keys, warnings = _matrix(derived.samples, wanted)
    if not scored.all():
        warnings.append(f"{np.count_nonzero(~scored)} samples have no outcome, and are left out.")

    column = sheet.column("group", settings.group)
    title = "" if column is None else sheet.titles[column].text
    groups = grouping.find_groups(
        sheet.samples, derived.samples, column, title, settings.group_pattern
    )
    if (count := int(groups.number.max()) + 1) < _FEWEST_GROUPS:
        raise InputError(
            f"{source} has {count} groups, by {groups.basis}. Tuning and testing on unseen groups "
            f"takes at least {_FEWEST_GROUPS}. Add targets, or group by another column."
        )
    if column is None and settings.group_pattern is None:
        warnings.append(f"No column names the targets, so samples are grouped by {groups.basis}.")

    classes = ["sequence" if name in FROM_SEQUENCE else "experimental" for name in keys]
    data = contest.Data(x, y, groups.number, classes, outcomes.scale)
    min_leaf = settings.min_leaf or int(np.clip(len(y) // 10, 2, 7))
    limits = growing.Limits(min_leaf, settings.max_leaves, settings.seed)
    folds = grouping.deal(groups.number, settings.folds, settings.seed)
    predicted = contest.held_out(data, folds, limits, progress)
    progress("Fitting the tree to all samples")
    found = _final(data, keys, limits, predicted, folds, sheet.label)
    samples = []
    for row, (sample, known) in enumerate(zip(sheet.samples, derived.samples, strict=True)):
        assessed = outlooks.assess(found["model"], known.values)
        samples.append(
            {"name": sample.name, "group": groups.names[row], "fold": int(folds[row])}
            | {"observed": float(y[row])}
            | {"held_out": {name: float(predicted[k][row]) for name, k in _MODELS.items()}}
            | {name: assessed[name] for name in _OF_A_SAMPLE}
            | {"values": {name: known.values.get(name) for name in keys}}
        )
    unused = sheet.unused(column, outcomes.column)
    return TrainingResult(
        samples=samples,
        variables=keys,
        grouped_by=groups.basis,
        n_groups=count,
        n_folds=int(folds.max()) + 1,
        min_leaf=min_leaf,
        **found,
        **provenance(
            label=sheet.label,
            settings={"train": asdict(settings)},
            checksums=sheet.checksums | outcomes.checksums | derived.checksums,
            warnings=sheet.warnings + unused + derived.warnings + warnings + _verdict(found),
            device=derived.device,
        ),
    )


def _final(
    data: contest.Data,
    keys: list[str],
    limits: growing.Limits,
    predicted: dict[str, NDArray],
    folds: NDArray,
    label: str,
) -> dict[str, Any]:
    """The trees of all samples, and the measures of the predictions that were held out."""
    x = contest.filled(data.x, data.x)
    fit = contest.tree_fitter(x, data.y, data.groups, limits)
    best = fit(contest.offered("A", data.classes, []))
    weights = measures.resampled_weights(data.groups, limits.seed)
    power = {
        name: measures.measure(data.y, values, data.scale, weights, folds)
        for name, values in predicted.items()
    }
    comparison = []
    for row, (title, kept, _) in contest.ROWS.items():
        if kept is None or len(set(data.classes)) > 1:
            columns = contest.offered(row, data.classes, best.columns())
            used = [keys[columns[c]] for c in fit(columns).columns()] if columns else []
            comparison.append({"row": row, "name": title, "variables": used} | power[row])
    if len(set(data.classes)) == 1:
        comparison[0]["name"] = f"all {data.classes[0]} variables"
    spreads = {keys[c]: float(np.nanstd(data.x[:, c], ddof=1)) for c in best.columns()}
    root = growing.export(best, x, data.y, keys, data.scale)
    return {
        "model": trees.model(f"tree of {label or 'a table'}", data.scale, spreads, root),
        "models": [{"name": name} | power[source] for name, source in _MODELS.items()],
        "comparison": comparison,
        "tuning": [{"leaves": n, "error": float(e)} for n, e in enumerate(best.errors, 1)],
    }
