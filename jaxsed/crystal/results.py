"""Outlooks and trained trees. They hold plain numbers, and need no JAX."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from jaxsed.crystal import trees
from jaxsed.io.result import Result
from jaxsed.io.tables import format_rows

type Row = dict[str, Any]


def _table(rows: list[Row]) -> str:
    return format_rows(rows, list(dict.fromkeys(name for row in rows for name in row)))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _TreeResult(Result):
    model: dict[str, Any]
    samples: list[Row]

    @property
    def count(self) -> int:
        return len(self.samples)

    def _variables(self) -> str:
        return _table([{"name": row["name"]} | row["values"] for row in self.samples])

    def __repr__(self) -> str:
        leaves = len(trees.leaves(self.model["root"], {}))
        return f"<{type(self).__name__}: {self.count} samples, a tree of {leaves} leaves>"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OutlookResult(_TreeResult):
    """docs/crystallization.md describes every attribute."""

    kind: ClassVar[str] = "crystal predict"
    report: ClassVar[str] = "outlook"

    def files(self) -> dict[str, Any]:
        scored = ("score", "score_sd") if self.model["scale"] != "outlook" else ()
        names = ("name", "outlook", *scored, "possible_outlooks", "path", "needed", "advice")
        cuts = ("variable", "value", "cut", "margin", "margin_sd", "near", "on_path")
        margins = [{"name": row["name"]} | cut for row in self.samples for cut in row["cuts"]]
        return {
            "outlooks.csv": format_rows(self.samples, names),
            "variables.csv": self._variables(),
            "cuts.csv": format_rows(margins, ("name", *cuts)),
        }


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrainingResult(_TreeResult):
    """docs/crystallization.md describes every attribute."""

    kind: ClassVar[str] = "crystal train"
    report: ClassVar[str] = "training"

    variables: list[str]
    grouped_by: str
    n_groups: int
    n_folds: int
    min_leaf: int
    tuning: list[Row]
    models: list[Row]
    comparison: list[Row]

    def files(self) -> dict[str, Any]:
        names = ("name", "group", "fold", "observed", "score")
        held_out = [
            {name: row[name] for name in names}
            | {f"held_out_{model}": value for model, value in row["held_out"].items()}
            for row in self.samples
        ]
        return {
            trees.FILE_NAME: json.dumps(self.model, indent=2, allow_nan=False) + "\n",
            "models.csv": _table(self.models),
            "comparison.csv": _table(self.comparison),
            "tuning.csv": _table(self.tuning),
            "predictions.csv": _table(held_out),
            "variables.csv": self._variables(),
        }
