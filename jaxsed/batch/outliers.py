"""Jobs whose headline values stand far from those of their like."""

from collections import defaultdict
from typing import Any

import numpy as np

type Row = dict[str, Any]

FEWEST = 5
#: Robust standard deviations. A few values estimate one badly, so small groups get more.
LIMIT = 3.5
#: A difference under this share of the median is never worth a look, however alike the rest are.
_LEAST = 0.05
#: Measures of misfit, where only a high value is a worry, and only from half as much again.
_MISFITS = ("rmsd", "chi2", "q", "chi2_floor", "chi2_after", "sec_r1")
#: Values under this are rounding.
_TINY = 1e-9


def groups(rows: list[Row]) -> dict[str, list[int]]:
    """The rows with sound results, by what makes them comparable."""
    found = defaultdict(list)
    for index, row in enumerate(rows):
        if row["status"] in ("done", "skipped"):
            facts = (row.get(key) for key in ("group", "command", "model", "signal_type"))
            found[", ".join(str(fact) for fact in facts if fact)].append(index)
    return dict(found)


def usual_range(name: str, values: list[float]) -> tuple[float, float, float] | None:
    """The lowest ordinary value, the median and the highest; None if there are too few."""
    if len(values) < FEWEST:
        return None
    middle = float(np.median(values))
    spread = 1.4826 * float(np.median(np.abs(np.subtract(values, middle))))
    least = (0.5 if name in _MISFITS else _LEAST) * abs(middle)
    reach = max(LIMIT * (1 + FEWEST / len(values)) * spread, least, _TINY)
    return -np.inf if name in _MISFITS else middle - reach, middle, middle + reach
