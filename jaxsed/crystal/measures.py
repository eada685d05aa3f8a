"""The paper's measures of predictive power, with errors from resampling whole groups."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RESAMPLES = 200


def confusion_measures(
    tp: ArrayLike, tn: ArrayLike, fp: ArrayLike, fn: ArrayLike
) -> dict[str, Any]:
    """From counts of true and false positives and negatives. Selectivity is specificity.

    The Matthews coefficient is 0 if only one class is predicted or present.
    """
    tp, tn, fp, fn = (np.asarray(count, float) for count in (tp, tn, fp, fn))
    margins = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    with np.errstate(invalid="ignore"):
        return {
            "mcc": (tp * tn - fp * fn) / np.maximum(margins, 1e-300),
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "sensitivity": tp / (tp + fn),
            "selectivity": tn / (tn + fp),
        }


def _roc_area(success: NDArray, predicted: NDArray, weights: NDArray) -> NDArray:
    """The chance that a success outranks a failure, with ties as halves."""
    order = np.argsort(predicted)
    levels = np.unique(predicted[order], return_index=True)[1]
    good, bad = (np.add.reduceat((weights * k)[:, order], levels, 1) for k in (success, ~success))
    return (good * (bad.cumsum(1) - bad / 2)).sum(1) / (good.sum(1) * bad.sum(1))


def _correlation(observed: NDArray, predicted: NDArray, weights: NDArray) -> NDArray:
    shares = weights / weights.sum(1, keepdims=True)
    a, b = (values - (shares @ values)[:, None] for values in (observed, predicted))
    spread = np.sqrt((shares * a * a).sum(1) * (shares * b * b).sum(1))
    return (shares * a * b).sum(1) / np.where(spread > 1e-12, spread, np.nan)


def successes(scores: NDArray, scale: str) -> dict[str, NDArray]:
    """By the ending of their measures' names: the paper's DS > 3, and its DS >= 5."""
    return {"": scores > 0.5} if scale == "success" else {"": scores > 3, "_ds5": scores >= 5}


def resampled_weights(groups: NDArray, seed: int) -> NDArray:
    """[1 + resample, sample]: how often each sample is drawn. The first row is the data."""
    count = groups.max() + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    return np.vstack([np.ones(count), draws])[:, groups]


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None


def _within_folds(success: NDArray, predicted: NDArray, folds: NDArray) -> float | None:
    """The ROC area over pairs that one fitted model ranked, which folds' means cannot bias."""
    members = (folds == np.unique(folds)[:, None]).astype(float)
    pairs = (members @ success) * (members @ ~success)
    return _finite(np.nansum(pairs * _roc_area(success, predicted, members)) / pairs.sum())


def measure(
    observed: NDArray, predicted: NDArray, scale: str, weights: NDArray, folds: NDArray
) -> dict[str, float | None]:
    """Each measure and, as NAME_sd, its standard deviation. None where it is not defined."""
    result, called = {}, successes(predicted, scale)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = {
            "error": np.sqrt(weights @ (observed - predicted) ** 2 / weights.sum(1)),
            "correlation": _correlation(observed, predicted, weights),
        }
        for end, true in successes(observed, scale).items():
            said = called[end]
            counts = [weights @ k for k in (true & said, ~true & ~said, ~true & said, true & ~said)]
            each = {"roc_area": _roc_area(true, predicted, weights)} | confusion_measures(*counts)
            found |= {name + end: values for name, values in each.items()}
            result[f"roc_area{end}_within_folds"] = _within_folds(true, predicted, folds)
    measures = {}
    for name, values in found.items():
        drawn = values[1:][np.isfinite(values[1:])]
        measures[name] = _finite(values[0])
        measures[f"{name}_sd"] = float(drawn.std()) if len(drawn) > 1 else None
    return measures | result
