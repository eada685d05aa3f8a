"""Each model's predictions for samples whose group it has not seen.

Medians for missing values, scaling, a tree's size and its choice of variables are all found
inside each fold.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.crystal.growing import Limits, Tuned, tune
from jaxsed.crystal.measures import successes

#: The rows of the paper's Table 2: a title, the class of variable that is kept, and whether only
#: those that tree A chose are offered.
ROWS = {
    "A": ("experimental and sequence", None, False),
    "B": ("A without its sequence variables", "experimental", True),
    "C": ("A without its experimental variables", "sequence", True),
    "D": ("all experimental variables", "experimental", False),
    "E": ("all sequence variables", "sequence", False),
}


class Data(NamedTuple):
    x: NDArray  # [sample, variable], NaN where missing
    y: NDArray
    groups: NDArray
    classes: list[str]  # of each variable
    scale: str


def filled(x: NDArray, known: NDArray) -> NDArray:
    """Missing values as the medians of the rows ``known``."""
    return np.where(np.isnan(x), np.ma.median(np.ma.masked_invalid(known), 0).filled(0), x)


def offered(row: str, classes: list[str], chosen: list[int]) -> tuple[int, ...]:
    """The columns for a row of Table 2, given those that tree A chose."""
    _, kept, narrow = ROWS[row]
    return tuple(
        c for c in (chosen if narrow else range(len(classes))) if kept in (None, classes[c])
    )


def tree_fitter(
    x: NDArray, y: NDArray, groups: NDArray, limits: Limits
) -> Callable[[tuple[int, ...]], Tuned]:
    """Tunes a tree on some columns, once for each choice of them."""
    return functools.cache(lambda columns: tune(single(x, columns), y, groups, limits))


def single(x: NDArray, columns: tuple[int, ...]) -> NDArray:
    """As scikit-learn's trees take them."""
    return np.ascontiguousarray(x[:, columns], np.float32)


def _others(x: NDArray, y: NDArray, new: NDArray, scale: str) -> dict[str, NDArray]:
    from sklearn.linear_model import Ridge
    from sklearn.naive_bayes import GaussianNB
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVR

    scaler = StandardScaler().fit(x)
    x, new = np.asarray(scaler.transform(x)), np.asarray(scaler.transform(new))
    mean, spread = y.mean(), y.std() or 1.0
    found = {
        "linear": Ridge(alpha=1.0).fit(x, y).predict(new),
        "naive_bayes": np.full(len(new), mean),
        "svm": mean + spread * SVR(gamma="auto").fit(x, (y - mean) / spread).predict(new),
        "mean": np.full(len(new), mean),
    }
    success = successes(y, scale)[""]
    if 0 < success.sum() < len(y) and x.std() > 0:
        chances = GaussianNB(var_smoothing=1e-3).fit(x, success).predict_proba(new)
        found["naive_bayes"] = chances @ [y[~success].mean(), y[success].mean()]
    top = 1 if scale == "success" else 6
    return {name: np.clip(values, 0, top) for name, values in found.items()}


def held_out(data: Data, folds: NDArray, limits: Limits, progress: Progress) -> dict[str, NDArray]:
    """By the letters of `ROWS` for the trees, and by name for the other models."""
    found: dict[str, NDArray] = {}
    for fold in range(count := folds.max() + 1):
        progress(f"Testing the models: fold {fold + 1} of {count}")
        out = folds == fold
        x, y = filled(data.x, data.x[~out]), data.y[~out]
        fit = tree_fitter(x[~out], y, data.groups[~out], limits)
        chosen = fit(offered("A", data.classes, [])).columns()
        own = _others(x[~out], y, x[out], data.scale)
        for row in ROWS:
            columns = offered(row, data.classes, chosen)
            own[row] = fit(columns).predict(single(x[out], columns)) if columns else own["mean"]
        for name, values in own.items():
            found.setdefault(name, np.empty(len(out)))[out] = values
    return found
